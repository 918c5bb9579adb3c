# what: every thread stores to a fragment at an index that it reads from that fragment
import tilelang.language as T


@T.prim_func
def follow(A: T.Tensor((512,), T.int32), B: T.Tensor((512,), T.int32)):
    with T.Kernel(1, threads=128):
        f = T.alloc_fragment((512,), T.int32)
        T.copy(A, f)
        f[f[7]] = 100
        T.copy(f, B)


def expect(np, rng):
    a = np.arange(512, dtype=np.int32)
    return {"A": a}, {"B": np.where(a == 7, 100, a)}
