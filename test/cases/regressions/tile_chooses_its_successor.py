# what: the origin of a copy is read from the tile that it fills
import tilelang.language as T


@T.prim_func
def follow(Nodes: T.Tensor((8, 64), T.int32), Out: T.Tensor((4, 64), T.int32)):
    with T.Kernel(1, threads=64):
        node = T.alloc_shared((64,), T.int32)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(Nodes[k, :], node)
            T.copy(Nodes[node[0], :], node)
            T.copy(node, Out[k, :])


def expect(np, rng):
    nodes = rng.integers(0, 8, (8, 64), dtype=np.int32)
    return {"Nodes": nodes}, {"Out": nodes[nodes[:4, 0]]}
