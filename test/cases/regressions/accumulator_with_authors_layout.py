# what: a product sums into a fragment whose layout tensor cores cannot use
import tilelang.language as T


@T.prim_func
def product(A: T.Tensor((64, 32), T.float16), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 32), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        T.annotate_layout({c: T.Fragment((64, 64), forward_thread_fn=lambda i, j: i * 2 + j % 2)})
        T.copy(A, a)
        T.fill(c, 1)
        T.gemm(a, a, c, transpose_B=True)
        T.copy(c, C)


def expect(np, rng):
    a = rng.integers(-2, 3, (64, 32)).astype(np.float32)
    return {"A": a.astype(np.float16)}, {"C": a @ a.T + 1}
