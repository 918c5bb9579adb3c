"""The layer's GEMMs, each with its elementwise work in the epilogue. tirc fits the tiles to the number of tokens."""

import tilelang
import tilelang.language as T

DTYPE = "bfloat16"
BLOCK_K = 64
tokens = T.dynamic("tokens")


@T.macro
def multiply(X, W, total, row, col):
    """total = the tile at (row, col) of X W^T."""
    block_m, block_n = total.shape
    x = T.alloc_shared((block_m, BLOCK_K), DTYPE)
    w = T.alloc_shared((block_n, BLOCK_K), DTYPE)
    T.clear(total)
    for step in T.Pipelined(T.ceildiv(X.shape[1], BLOCK_K), num_stages=4):
        T.copy(X[row * block_m, step * BLOCK_K], x)
        T.copy(W[col * block_n, step * BLOCK_K], w)
        T.gemm(x, w, total, transpose_B=True)


@tilelang.jit
def qkv_rotary(hidden, heads, kv_heads, dim, block_m=128):
    """QKV = X W^T, with element j of each query and key rotated against element j + dim / 2."""
    width, half = (heads + 2 * kv_heads) * dim, dim // 2

    @T.prim_func
    def kernel(X: T.Tensor((tokens, hidden), DTYPE), W: T.Tensor((width, hidden), DTYPE),
               Cos: T.Tensor((tokens, half), "float32"), Sin: T.Tensor((tokens, half), "float32"),
               QKV: T.Tensor((tokens, width), DTYPE)):
        with T.Kernel(heads + 2 * kv_heads, T.ceildiv(tokens, block_m), threads=256) as (head, row):
            total = T.alloc_fragment((block_m, dim), "float32")
            multiply(X, W, total, row, head)
            if head < heads + kv_heads:
                for i, j in T.Parallel(block_m, half):
                    cos, sin = Cos[row * block_m + i, j], Sin[row * block_m + i, j]
                    low, high = total[i, j], total[i, half + j]
                    total[i, j] = low * cos - high * sin
                    total[i, half + j] = high * cos + low * sin
            T.copy(total, QKV[row * block_m, head * dim])

    return kernel


@tilelang.jit
def linear_add(inputs, outputs, block_m=128, block_n=256):
    """Y = Residual + X W^T."""

    @T.prim_func
    def kernel(X: T.Tensor((tokens, inputs), DTYPE), W: T.Tensor((outputs, inputs), DTYPE),
               Residual: T.Tensor((tokens, outputs), DTYPE), Y: T.Tensor((tokens, outputs), DTYPE)):
        with T.Kernel(T.ceildiv(outputs, block_n), T.ceildiv(tokens, block_m), threads=256) as (col, row):
            total = T.alloc_fragment((block_m, block_n), "float32")
            multiply(X, W, total, row, col)
            for i, j in T.Parallel(block_m, block_n):
                total[i, j] += Residual[row * block_m + i, col * block_n + j]
            T.copy(total, Y[row * block_m, col * block_n])

    return kernel


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def gated_linear(inputs, outputs, block_m=128, block_n=128):
    """Y = silu(X Gate^T) * (X Up^T). The two products share each tile of X."""

    @T.prim_func
    def kernel(X: T.Tensor((tokens, inputs), DTYPE), Gate: T.Tensor((outputs, inputs), DTYPE),
               Up: T.Tensor((outputs, inputs), DTYPE), Y: T.Tensor((tokens, outputs), DTYPE)):
        with T.Kernel(T.ceildiv(outputs, block_n), T.ceildiv(tokens, block_m), threads=256) as (col, row):
            x = T.alloc_shared((block_m, BLOCK_K), DTYPE)
            w_gate, w_up = (T.alloc_shared((block_n, BLOCK_K), DTYPE) for _ in range(2))
            gate, up = (T.alloc_fragment((block_m, block_n), "float32") for _ in range(2))
            T.clear(gate)
            T.clear(up)
            for step in T.Pipelined(T.ceildiv(inputs, BLOCK_K), num_stages=4):
                T.copy(X[row * block_m, step * BLOCK_K], x)
                T.copy(Gate[col * block_n, step * BLOCK_K], w_gate)
                T.copy(Up[col * block_n, step * BLOCK_K], w_up)
                T.gemm(x, w_gate, gate, transpose_B=True)
                T.gemm(x, w_up, up, transpose_B=True)
            for i, j in T.Parallel(block_m, block_n):
                up[i, j] *= gate[i, j] / (1 + T.exp(-gate[i, j]))
            T.copy(up, Y[row * block_m, col * block_n])

    return kernel
