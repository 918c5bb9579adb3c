# what: the result's tile fits only in the bytes of the factors, which are free once the author has waited
# arch: sm_90a
# args: --limit max_shared_memory_per_block=20000
import tilelang.language as T


@T.prim_func
def product(A: T.Tensor((64, 64), T.float16), B: T.Tensor((64, 64), T.float16), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        left, right = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        result = T.alloc_shared((64, 64), T.float32)
        total = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, left)
        T.copy(B, right)
        T.wgmma_gemm(left, right, total, clear_accum=True)
        T.wait_wgmma(0)
        T.copy(total, result)
        T.copy(result, C)


def expect(np, rng):
    a, b = rng.integers(-4, 5, (2, 64, 64)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b}
