# what: two fetches into one tile still fit where only that tile does
# args: --limit max_shared_memory_per_block=8192
import tilelang.language as T


@T.prim_func
def total(A: T.Tensor((6, 2048), T.float32), C: T.Tensor((2048,), T.float32)):
    with T.Kernel(1, threads=128):
        s = T.alloc_shared((2048,), T.float32)
        c = T.alloc_fragment((2048,), T.float32)
        T.clear(c)
        for k in T.Pipelined(3, num_stages=2):
            T.copy(A[k, 0], s)
            for i in T.Parallel(2048):
                c[i] += s[2047 - i]
            T.copy(A[k + 3, 0], s)
            for i in T.Parallel(2048):
                c[i] -= s[i]
        T.copy(c, C)


def expect(np, rng):
    a = rng.integers(-9, 9, (6, 2048)).astype(np.float32)
    return {"A": a}, {"C": a[:3, ::-1].sum(0) - a[3:].sum(0)}
