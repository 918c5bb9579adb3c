# what: the two products of a gated MLP, silu(X Gate^T) * (X Up^T), which share each tile of X
# args: -D M=136 -D N=136 -D K=192
# tolerance: 5e-3
import tilelang
import tilelang.language as T


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def gated_mlp(M, N, K, dtype="bfloat16", block_m=128, block_n=128, block_k=64, stages=4, threads=256):
    @T.prim_func
    def kernel(X: T.Tensor((M, K), dtype), Gate: T.Tensor((N, K), dtype), Up: T.Tensor((N, K), dtype),
               Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(N, block_n), T.ceildiv(M, block_m), threads=threads) as (col, row):
            x = T.alloc_shared((block_m, block_k), dtype)
            gate_weights = T.alloc_shared((block_n, block_k), dtype)
            up_weights = T.alloc_shared((block_n, block_k), dtype)
            gate = T.alloc_fragment((block_m, block_n), "float32")
            up = T.alloc_fragment((block_m, block_n), "float32")
            T.clear(gate)
            T.clear(up)
            for step in T.Pipelined(T.ceildiv(K, block_k), num_stages=stages):
                T.copy(X[row * block_m, step * block_k], x)
                T.copy(Gate[col * block_n, step * block_k], gate_weights)
                T.copy(Up[col * block_n, step * block_k], up_weights)
                T.gemm(x, gate_weights, gate, transpose_B=True)
                T.gemm(x, up_weights, up, transpose_B=True)
            for i, j in T.Parallel(block_m, block_n):
                up[i, j] *= gate[i, j] / (1 + T.exp(-gate[i, j]))
            T.copy(up, Y[row * block_m, col * block_n])

    return kernel


def expect(np, rng):
    x, gate, up = rng.integers(-8, 9, (3, 136, 192)).astype(np.float32) / 16
    z = x @ gate.T
    return {"X": x, "Gate": gate, "Up": up}, {"Y": z / (1 + np.exp(-z)) * (x @ up.T)}
