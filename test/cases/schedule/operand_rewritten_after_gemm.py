# what: a shared operand is written again, and a cleared sum is read, only once the product before has ended
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128, 64), "float16"), B: T.Tensor((64, 64), "float16"), C: T.Tensor((128, 64), "float32")):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        first = T.alloc_fragment((128, 64), "float32")
        second = T.alloc_fragment((128, 64), "float32")
        T.copy(A, a)
        T.copy(B, b)
        T.clear(first)
        T.clear(second)
        T.gemm(a, b, first)
        for i, j in T.Parallel(64, 64):
            b[i, j] = B[j, i]
        for i, j in T.Parallel(128, 64):
            second[i, j] += 1
        T.gemm(a, b, second)
        for i, j in T.Parallel(128, 64):
            C[i, j] = first[i, j] - 2 * second[i, j]


def expect(np, rng):
    a, b = (rng.standard_normal((rows, 64)).astype(np.float16) for rows in (128, 64))
    af, bf = a.astype(np.float32), b.astype(np.float32)
    return {"A": a, "B": b}, {"C": af @ bf - 2 * (af @ bf.T + 1)}
