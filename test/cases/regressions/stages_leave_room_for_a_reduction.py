# what: the stages of a pipeline fill shared memory exactly, and a reduction in it needs a little more
# args: --limit max_shared_memory_per_block=8192
import tilelang.language as T


@T.prim_func
def totals(A: T.Tensor((4, 1024), T.float32), Out: T.Tensor((4,), T.float32)):
    with T.Kernel(1, threads=128):
        s = T.alloc_shared((1024,), T.float32)
        total = T.alloc_fragment((1,), T.float32)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[k, :], s)
            T.reduce_sum(s, total)
            T.copy(total, Out[k : k + 1])


def expect(np, rng):
    a = rng.integers(-9, 9, (4, 1024)).astype(np.float32)
    return {"A": a}, {"Out": a.sum(1)}
