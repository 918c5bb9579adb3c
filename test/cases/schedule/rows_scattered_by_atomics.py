# what: the rows of a GEMM's result are weighted and added where a table says; those past a count have no valid entry
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 128), "float16"), B: T.Tensor((128, 64), "float16"), Tokens: T.Tensor((56,), "int32"),
         Count: T.Tensor((1,), "int32"), Weight: T.Tensor((80,), "float32"), Out: T.Tensor((40, 64), "float32")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        count = Count[0]
        T.clear(c)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(A[0, k * 64], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        for i, j in T.Parallel(64, 64):
            if i < count:
                token = Tokens[i]
                T.atomic_add(Out[token // 2, j], c[i, j] * Weight[token])


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((64, 128), (128, 64)))
    tokens = rng.permutation(80)[:56].astype(np.int32)
    tokens[50:] = 1 << 30
    weight = rng.integers(-2, 3, 80).astype(np.float32)
    out = np.zeros((40, 64), np.float32)
    np.add.at(out, tokens[:50] // 2, (a.astype(np.float32) @ b)[:50] * weight[tokens[:50], None])
    inputs = {"A": a, "B": b, "Tokens": tokens, "Count": np.array([50], np.int32), "Weight": weight}
    return inputs | {"Out": np.zeros_like(out)}, {"Out": out}
