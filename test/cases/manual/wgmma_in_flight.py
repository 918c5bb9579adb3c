# what: each wait releases its own accumulator, and a tile in flight keeps its shared memory
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def products(A: T.Tensor((3, 64, 64), T.float16), C: T.Tensor((4, 64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        left = T.alloc_shared((64, 64), T.float16)
        right = T.alloc_shared((64, 64), T.float16)
        other = T.alloc_shared((64, 64), T.float16)
        early = T.alloc_fragment((64, 64), T.float32)
        late = T.alloc_fragment((64, 64), T.float32)
        narrow = T.alloc_fragment((64, 64), T.float16)
        T.copy(A[0, :, :], left)
        T.copy(A[1, :, :], right)
        T.wgmma_gemm(left, left, narrow, clear_accum=True)
        T.wgmma_gemm(left, right, early, clear_accum=True)
        T.wgmma_gemm(right, left, late, clear_accum=True)
        T.copy(A[2, :, :], other)
        T.wait_wgmma(1)
        T.copy(early, C[0, :, :])
        T.copy(narrow, C[1, :, :])
        T.warpgroup_wait(0)
        T.copy(late, C[2, :, :])
        T.copy(other, C[3, :, :])


def expect(np, rng):
    a = rng.integers(-3, 4, (3, 64, 64)).astype(np.float32)
    return {"A": a.astype(np.float16)}, {"C": np.stack([a[0] @ a[1], a[0] @ a[0], a[1] @ a[0], a[2]])}
