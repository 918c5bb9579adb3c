# what: reading tensor memory before the product's barrier is a race
# arch: sm_100a
# fault: race on tensor memory
import tilelang.language as T


@T.prim_func
def product(A: T.Tensor((128, 16), T.float16), C: T.Tensor((128, 128), T.float32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((128, 16), T.float16)
        total = T.alloc_tmem((128, 128), T.float32)
        done = T.alloc_barrier(1)
        T.copy(A, tile)
        T.tcgen05_gemm(tile, tile, total, transpose_B=True, clear_accum=True, mbar=done)
        T.sync_threads()
        T.copy(total, C)
        T.mbarrier_wait_parity(done, 0)


def expect(np, rng):
    return {"A": np.ones((128, 16), np.float16)}, {"C": np.full((128, 128), 16, np.float32)}
