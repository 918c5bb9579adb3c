# what: an inner loop fetches tiles of its own between the fetches of a product's two operands
import tilelang.language as T


@T.prim_func
def mixed(A: T.Tensor((64, 128), T.float16), Terms: T.Tensor((96, 64), T.float32), C: T.Tensor((64, 64), T.float32),
          Total: T.Tensor((8, 64), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        terms = T.alloc_shared((8, 64), T.float32)
        c = T.alloc_fragment((64, 64), T.float32)
        total = T.alloc_fragment((8, 64), T.float32)
        T.clear(c)
        T.clear(total)
        for step in T.Pipelined(2, num_stages=3):
            T.copy(A[0, step * 64], a)
            for part in range(12):
                T.copy(Terms[part * 8, 0], terms)
                for i, j in T.Parallel(8, 64):
                    total[i, j] += terms[i, j] * a[i, j]
            T.copy(A[0, step * 64], b)
            T.gemm(a, b, c, transpose_B=True)
        T.copy(c, C)
        T.copy(total, Total)


def expect(np, rng):
    a, terms = (rng.integers(-2, 3, shape).astype(np.float32) for shape in ((64, 128), (96, 64)))
    total = terms.reshape(12, 8, 64).sum(0) * (a[:8, :64] + a[:8, 64:])
    return {"A": a.astype(np.float16), "Terms": terms}, {"C": a @ a.T, "Total": total}
