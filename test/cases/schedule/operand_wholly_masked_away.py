# what: in the first iteration, which is peeled, a mask makes all of a GEMM's operand the same constant
import tilelang.language as T


@T.prim_func
def main(K: T.Tensor((128, 32), "float16"), Q: T.Tensor((128, 32), "float16"), Steps: T.Tensor((1,), "int32"),
         Out: T.Tensor((128, 32), "float32")):
    with T.Kernel(1, threads=128):
        k = T.alloc_shared((128, 32), "float16")
        q = T.alloc_shared((32, 32), "float16")
        score = T.alloc_fragment((128, 32), "float32")
        other = T.alloc_fragment((128, 32), "float32")
        weight = T.alloc_fragment((128, 32), "float16")
        plain = T.alloc_fragment((128, 32), "float16")
        total = T.alloc_fragment((128, 32), "float32")
        T.copy(K, k)
        T.clear(total)
        for step in T.Pipelined(Steps[0], num_stages=2):
            T.copy(Q[step * 32, 0], q)
            T.gemm(k, q, score, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(128, 32):
                weight[i, j] = T.if_then_else(j < step * 16, score[i, j], 0)
            T.gemm(weight, q, total)
            T.gemm(k, q, other, clear_accum=True)
            T.copy(other, plain)
            T.gemm(plain, q, total)
        T.copy(total, Out)


def expect(np, rng):
    k, q = (rng.integers(-2, 3, (128, 32)).astype(np.float32) for _ in range(2))
    total = sum((k @ part.T * (np.arange(32) < step * 16) + k @ part) @ part
                for step, part in enumerate(q.reshape(4, 32, 32)))
    return {"K": k.astype(np.float16), "Q": q.astype(np.float16), "Steps": np.array([4], np.int32)}, {"Out": total}
