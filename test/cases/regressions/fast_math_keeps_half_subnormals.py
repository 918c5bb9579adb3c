# what: Fast math flushes only float32's subnormals. Those of float16 start at 6e-5, and gradients live there.
import tilelang
import tilelang.language as T


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def make():
    @T.prim_func
    def main(A: T.Tensor((2, 64), "float16"), Total: T.Tensor((2,), "float16"), B: T.Tensor((64,), "float16")):
        with T.Kernel(1, threads=32):
            terms = T.alloc_fragment((2, 64), "float16")
            total = T.alloc_fragment((2,), "float16")
            for i, j in T.Parallel(2, 64):
                terms[i, j] = A[i, j] * A[0, j]
            T.reduce_sum(terms, total, dim=1)
            T.copy(total, Total)
            for j in T.Parallel(64):
                B[j] = T.if_then_else(A[1, j] * A[0, j] > T.float16(0), T.max(-A[1, j], A[1, j] * A[0, j]), A[0, j])

    return main


def expect(np, rng):
    a = np.float16([[2**-10] * 64, [2**-11] * 64])
    return {"A": a}, {"Total": np.float16([2**-14, 2**-15]), "B": np.full(64, 2**-21, np.float16)}
