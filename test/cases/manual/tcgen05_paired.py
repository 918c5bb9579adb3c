# what: two blocks share each product, and both load on the barrier of the first
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((256, 192), T.float16), B: T.Tensor((192, 128), T.float16), C: T.Tensor((256, 128), T.float32)):
    with T.ClusterKernel(2, threads=256, cluster_dims=2) as block:
        left = T.alloc_shared((2, 128, 64), T.float16)
        right = T.alloc_shared((2, 64, 64), T.float16)
        total = T.alloc_tmem((128, 128), T.float32)
        full = T.alloc_cluster_barrier([64, 64])
        empty = T.alloc_cluster_barrier([1, 1])
        finished = T.alloc_cluster_barrier(1)
        warp = T.get_warp_idx()
        if warp == 1 and T.block_rank_in_cluster() == 0:
            for k in T.serial(3):
                T.mbarrier_wait_parity(full[k % 2], k // 2)
                T.tcgen05_gemm(
                    left[k % 2, :, :], right[k % 2, :, :], total, clear_accum=k == 0, mbar=empty[k % 2], use_2cta=True
                )
            T.tcgen05_mma_arrive(finished, arrive_2cta=True)
        elif warp == 0:
            for k in T.serial(3):
                T.mbarrier_wait_parity(empty[k % 2], 1 - k // 2)
                T.tma_copy(A[block * 128, k * 64], left[k % 2, :, :], barrier=full[k % 2])
                T.tma_copy(B[k * 64, block * 64], right[k % 2, :, :], barrier=full[k % 2])
                T.mbarrier_arrive(full[k % 2], 0)
        elif warp >= 4:
            T.mbarrier_wait_parity(finished, 0)
            T.copy(total, C[block * 128, 0])


def expect(np, rng):
    a = rng.integers(-4, 5, (256, 192)).astype(np.float16)
    b = rng.integers(-4, 5, (192, 128)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.astype(np.float32)}
