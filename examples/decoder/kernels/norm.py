import tilelang
import tilelang.language as T

DTYPE = "bfloat16"


@tilelang.jit
def rms_norm(hidden, epsilon=1e-5):
    tokens = T.dynamic("tokens")

    @T.prim_func
    def kernel(X: T.Tensor((tokens, hidden), DTYPE), Gain: T.Tensor((hidden,), DTYPE),
               Y: T.Tensor((tokens, hidden), DTYPE)):
        with T.Kernel(tokens, threads=256) as token:
            x = T.alloc_fragment((hidden,), "float32")
            square = T.alloc_fragment((hidden,), "float32")
            energy = T.alloc_fragment((1,), "float32")
            T.copy(X[token, :], x)
            for j in T.Parallel(hidden):
                square[j] = x[j] * x[j]
            T.reduce_sum(square, energy, dim=0)
            for j in T.Parallel(hidden):
                Y[token, j] = x[j] * T.rsqrt(energy[0] / hidden + epsilon) * Gain[j]

    return kernel
