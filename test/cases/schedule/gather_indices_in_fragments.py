# what: a gather's rows and mask come from fragments, one of which the scores use too; Q is scaled in registers
import tilelang.language as T


@T.prim_func
def main(Q: T.Tensor((64, 64), "float16"), K: T.Tensor((100, 64), "float16"), Index: T.Tensor((300,), "int32"),
         Out: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=128):
        q = T.alloc_fragment((64, 64), "float16")
        k = T.alloc_shared((64, 64), "float16")
        rows = T.alloc_fragment((64,), "int32")
        valid = T.alloc_fragment((64,), "bool")
        score = T.alloc_fragment((64, 64), "float32")
        weight = T.alloc_fragment((64, 64), "float16")
        out = T.alloc_fragment((64, 64), "float32")
        T.copy(Q, q)
        for i, j in T.Parallel(64, 64):
            q[i, j] *= 2
        T.clear(out)
        for step in T.Pipelined(5, num_stages=2):
            T.copy(Index[step * 64], rows)
            for i in T.Parallel(64):
                valid[i] = rows[i] > 0
            for i, j in T.Parallel(64, 64):
                k[i, j] = T.if_then_else(valid[i], K[rows[i] - 1, j], 0)
            T.gemm(q, k, score, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(64, 64):
                weight[i, j] = T.if_then_else(valid[j], score[i, j] + 1, 0)
            T.gemm(weight, k, out)
        T.copy(out, Out)


def expect(np, rng):
    q, k = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((64, 64), (100, 64)))
    index = rng.integers(-20, 101, 300).astype(np.int32)
    picked = k[index[index > 0] - 1].astype(np.float32)
    return {"Q": q, "K": k, "Index": index}, {"Out": (2 * q @ picked.T + 1) @ picked}
