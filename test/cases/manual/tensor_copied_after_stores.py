# what: the author's proxy fence lets TMA read a tensor that the same block has written
# arch: sm_90a
import tilelang.language as T

Matrix = T.Tensor((64, 64), T.float16)


@T.prim_func
def double(A: Matrix, Scratch: Matrix, B: Matrix):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((64, 64), T.float16)
        landed = T.alloc_barrier(128)
        for i, j in T.Parallel(64, 64):
            Scratch[i, j] = A[i, j] * 2
        T.fence_proxy_async()
        T.sync_threads()
        T.tma_copy(Scratch, tile, barrier=landed)
        T.mbarrier_arrive(landed)
        T.mbarrier_wait_parity(landed, 0)
        T.copy(tile, B)


def expect(np, rng):
    a = rng.integers(-9, 9, (64, 64)).astype(np.float16)
    return {"A": a}, {"B": a * 2}
