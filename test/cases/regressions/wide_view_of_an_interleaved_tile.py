# what: a view with wider elements writes a shared tile whose layout parts neighbouring columns
import tilelang.language as T


@T.prim_func
def widen(A: T.Tensor((32, 12), T.float16), B: T.Tensor((32, 12), T.float16)):
    with T.Kernel(1, threads=128):
        s = T.alloc_shared((32, 12), T.float16)
        T.annotate_layout({s: T.Layout((32, 12), lambda i, j: [i // 2, j, i % 2])})
        T.copy(T.view(A, (32, 6), T.uint32), T.view(s, (32, 6), T.uint32))
        T.copy(s, B)


def expect(np, rng):
    a = rng.integers(1, 99, (32, 12)).astype(np.float16)
    return {"A": a}, {"B": a}
