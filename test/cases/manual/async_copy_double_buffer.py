# what: a wait for asynchronous copies makes every thread's part visible, to threads and to wgmma
import tilelang.language as T


@T.prim_func
def gram(A: T.Tensor((64, 160), T.float16), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        tiles = T.alloc_shared((2, 64, 32), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        T.clear(total)
        T.async_copy(A[0, 0], tiles[0, :, :])
        for k in T.serial(5):
            T.async_copy(A[0, (k + 1) * 32], tiles[(k + 1) % 2, :, :])
            T.sync_threads()
            T.ptx_wait_group(1)
            T.gemm(tiles[k % 2, :, :], tiles[k % 2, :, :], total, transpose_B=True)
        T.ptx_wait_group(0)
        T.copy(total, C)


def expect(np, rng):
    a = rng.integers(-4, 5, (64, 160)).astype(np.float32)
    return {"A": a.astype(np.float16)}, {"C": a @ a.T}
