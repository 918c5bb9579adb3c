# what: one warp loads a ring of tiles by TMA, another multiplies them, and all read the ragged result
# arch: sm_100a
import tilelang.language as T

M, N, K = 200, 136, 320


@T.prim_func
def gemm(A: T.Tensor((M, K), T.float16), B: T.Tensor((K, N), T.float16), C: T.Tensor((M, N), T.float32)):
    with T.Kernel(2, 2, threads=128) as (bx, by):
        left = T.alloc_shared((2, 128, 64), T.float16)
        right = T.alloc_shared((2, 64, 128), T.float16)
        total = T.alloc_tmem((128, 128), T.float32)
        result = T.alloc_fragment((128, 128), T.float32)
        full = T.alloc_barrier([32, 32])
        empty = T.alloc_barrier([1, 1])
        finished = T.alloc_barrier(1)
        warp = T.get_warp_idx()
        if warp == 0:
            for k in T.serial(K // 64):
                T.mbarrier_wait_parity(empty[k % 2], (k // 2 + 1) % 2)
                T.tma_copy(A[by * 128, k * 64], left[k % 2, :, :], barrier=full[k % 2])
                T.tma_copy(B[k * 64, bx * 128], right[k % 2, :, :], barrier=full[k % 2])
                T.mbarrier_arrive(full[k % 2])
        if warp == 2:
            for k in T.serial(K // 64):
                T.mbarrier_wait_parity(full[k % 2], k // 2 % 2)
                T.tcgen05_gemm(left[k % 2, :, :], right[k % 2, :, :], total, clear_accum=k == 0, mbar=empty[k % 2])
            T.tcgen05_mma_arrive(finished)
        T.mbarrier_wait_parity(finished, 0)
        T.copy(total, result)
        T.copy(result, C[by * 128, bx * 128])


def expect(np, rng):
    a = rng.integers(-4, 5, (200, 320)).astype(np.float16)
    b = rng.integers(-4, 5, (320, 136)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.astype(np.float32)}
