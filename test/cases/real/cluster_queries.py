# what: The cluster queries, in a cluster that spans two axes.
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(Out: T.Tensor((4, 6, 4), T.int32)):
    with T.Kernel(4, 6, threads=32, cluster_dims=(2, 2)) as (x, y):
        assert T.get_cluster_dims() == [2, 2, 1] and T.get_cluster_extents() == [2, 3, 1]
        if T.get_thread_binding() == 0:
            Out[x, y, 0], Out[x, y, 1] = T.get_cluster_ids()
            Out[x, y, 2] = T.get_cluster_size()
            Out[x, y, 3] = T.block_rank_in_cluster()


def expect(np, rng):
    out = [[[x // 2, y // 2, 4, x % 2 + y % 2 * 2] for y in range(6)] for x in range(4)]
    return {}, {"Out": np.array(out, np.int32)}
