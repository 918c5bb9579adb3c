# what: the warpgroup that reads tensor memory may stand above the warp that fills it
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def gram(A: T.Tensor((128, 64), T.float16), C: T.Tensor((128, 128), T.float32)):
    with T.Kernel(1, threads=256):
        tile = T.alloc_shared((128, 64), T.float16)
        total = T.alloc_tmem((128, 128), T.float32)
        result = T.alloc_fragment((128, 128), T.float32)
        finished = T.alloc_barrier(1)
        T.copy(A, tile)
        if T.get_warp_idx() < 4:
            T.mbarrier_wait_parity(finished, 0)
            T.copy(total, result)
            T.copy(result, C)
        elif T.get_warp_idx() == 4:
            T.tcgen05_gemm(tile, tile, total, transpose_B=True, clear_accum=True, mbar=finished)


def expect(np, rng):
    a = rng.integers(-4, 5, (128, 64)).astype(np.float32)
    return {"A": a.astype(np.float16)}, {"C": a @ a.T}
