# what: one load reaches the blocks of a mask, which release its sender; another block loads for itself
# arch: sm_90a sm_100a
# rejects: sm_89
# error: a cluster of blocks needs sm_90
import tilelang.language as T


@T.prim_func
def spread(A: T.Tensor((2, 2, 8, 32), T.int32), B: T.Tensor((2, 8, 8, 32), T.int32)):
    with T.ClusterKernel(8, cluster_dims=4, threads=64) as bx:  # <- here
        tile = T.alloc_shared((8, 32), T.int32)
        full = T.alloc_barrier(64)
        empty = T.alloc_cluster_barrier(3 * 64)
        rank = T.block_rank_in_cluster()
        for turn in T.serial(2):
            if rank == 1:
                T.mbarrier_wait_parity(empty, (turn + 1) % 2)
            T.tma_copy(A[turn, bx // 4, :, :], tile, barrier=full, cluster_mask=0b1110)
            T.mbarrier_arrive(full)
            T.mbarrier_wait_parity(full, turn % 2)
            for i, j in T.Parallel(8, 32):
                B[turn, bx, i, j] = tile[i, j] + rank
            if rank > 0:
                T.mbarrier_arrive(empty, 1)
        T.cluster_sync()


def expect(np, rng):
    a = rng.integers(0, 99, (2, 2, 8, 32), dtype=np.int32)
    return {"A": a}, {"B": a.repeat(4, axis=1) + (np.arange(8, dtype=np.int32) % 4)[:, None, None]}
