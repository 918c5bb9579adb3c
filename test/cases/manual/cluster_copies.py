# what: in a cluster of 2 x 2 blocks, a multicast waits for itself, and each block pushes a tile to the next
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def pass_on(A: T.Tensor((2, 16, 32), T.float32), B: T.Tensor((4, 2, 16, 32), T.float32)):
    with T.ClusterKernel(2, 4, threads=64, cluster_dims=(2, 2, 1)) as (bx, by):
        tile = T.alloc_shared((16, 32), T.float32)
        own = T.alloc_shared((16, 32), T.float32)
        received = T.alloc_shared((2, 16, 32), T.float32)
        landed = T.alloc_cluster_barrier(1)
        T.fill(own, by * 2 + bx)
        for step in T.serial(2):
            T.copy_cluster(A[step, :, :], tile, cluster_mask=0b0111)
            for i, j in T.Parallel(16, 32):
                own[i, j] += tile[i, j]
        following = (T.block_rank_in_cluster() + 1) % 4
        T.copy_cluster(own, received[1, :, :], dst_block=following, remote_barrier=landed)
        T.mbarrier_wait_parity(landed, 0)
        T.copy(received[1, :, :], B[by, bx, :, :])
        T.cluster_sync()


def expect(np, rng):
    a = rng.integers(-9, 9, (2, 16, 32)).astype(np.float32)
    senders = np.roll(np.arange(8, dtype=np.float32).reshape(2, 4), 1, axis=1)
    return {"A": a}, {"B": senders.reshape(4, 2, 1, 1) + a.sum(axis=0)}
