# what: only the first iteration, which is peeled, changes an accumulator that the next one overwrites
import tilelang.language as T


@T.prim_func
def main(K: T.Tensor((64, 64), "float16"), Q: T.Tensor((256, 64), "float16"), Steps: T.Tensor((1,), "int32"),
         Out: T.Tensor((2, 64, 64), "float32")):
    with T.Kernel(1, threads=128):
        k = T.alloc_shared((64, 64), "float16")
        q = T.alloc_shared((64, 64), "float16")
        score = T.alloc_fragment((64, 64), "float32")
        weight = T.alloc_fragment((64, 64), "float16")
        shifted = T.alloc_fragment((64, 64), "float16")
        first = T.alloc_fragment((64, 64), "float32")
        second = T.alloc_fragment((64, 64), "float32")
        T.copy(K, k)
        T.clear(first)
        T.clear(second)
        for step in T.Pipelined(Steps[0], num_stages=2):
            T.copy(Q[step * 64, 0], q)
            T.gemm(k, q, score, transpose_B=True, clear_accum=True)
            if step == 0:
                for i, j in T.Parallel(64, 64):
                    score[i, j] = T.if_then_else(i <= j, score[i, j], 0)
            T.copy(score, weight)
            T.gemm(weight, q, first)
            for i, j in T.Parallel(64, 64):
                shifted[i, j] = score[i, j] + 1
            T.gemm(shifted, q, second)
        T.copy(first, Out[0, :, :])
        T.copy(second, Out[1, :, :])


def expect(np, rng):
    k, q = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((64, 64), (256, 64)))
    score = k.astype(np.float32) @ q.T
    score[:, :64] = np.triu(score[:, :64])
    return {"K": k, "Q": q, "Steps": np.array([4], np.int32)}, {"Out": np.stack([score @ q, (score + 1) @ q])}
