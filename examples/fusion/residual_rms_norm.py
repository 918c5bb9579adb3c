# what: adds a layer's output to the residual stream and normalises the sum, reading each once
# args: -D M=3 -D N=4096
# tolerance: 5e-3
import tilelang
import tilelang.language as T


@tilelang.jit
def residual_rms_norm(M, N, dtype="bfloat16", epsilon=1e-5, rows=1, threads=256):
    @T.prim_func
    def kernel(X: T.Tensor((M, N), dtype), Residual: T.Tensor((M, N), dtype), W: T.Tensor((N,), dtype),
               Sum: T.Tensor((M, N), dtype), Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(M, rows), threads=threads) as band:
            total = T.alloc_fragment((rows, N), "float32")
            square = T.alloc_fragment((rows, N), "float32")
            energy = T.alloc_fragment((rows,), "float32")
            for i, j in T.Parallel(rows, N):
                total[i, j] = X[band * rows + i, j] + Residual[band * rows + i, j]
                square[i, j] = total[i, j] * total[i, j]
            T.copy(total, Sum[band * rows, 0])
            T.reduce_sum(square, energy, dim=1)
            for i, j in T.Parallel(rows, N):
                Y[band * rows + i, j] = total[i, j] * T.rsqrt(energy[i] / N + epsilon) * W[j]

    return kernel


def expect(np, rng):
    x, residual, w = (rng.integers(-32, 33, shape).astype(np.float32) / 16 for shape in ((3, 4096), (3, 4096), 4096))
    total = x + residual
    y = total / np.sqrt((total**2).mean(axis=1, keepdims=True) + 1e-5) * w
    return {"X": x, "Residual": residual, "W": w}, {"Sum": total, "Y": y}
