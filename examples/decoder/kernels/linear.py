"""The layer's matrix products. Each finishes its own elementwise work while the sums are in registers."""

import tilelang
import tilelang.language as T

DTYPE = "bfloat16"
BLOCK_M, BLOCK_K = 128, 64
tokens = T.dynamic("tokens")


@T.macro
def multiply(X, W, total, row, col):
    """total = the tile at (row, col) of X W^T."""
    block_n = total.shape[1]
    x = T.alloc_shared((BLOCK_M, BLOCK_K), DTYPE)
    w = T.alloc_shared((block_n, BLOCK_K), DTYPE)
    T.clear(total)
    for step in T.Pipelined(T.ceildiv(X.shape[1], BLOCK_K), num_stages=8):
        T.copy(X[row * BLOCK_M, step * BLOCK_K], x)
        T.copy(W[col * block_n, step * BLOCK_K], w)
        T.gemm(x, w, total, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)


@tilelang.jit
def qkv_rotary(hidden, heads, kv_heads, dim, block_n):
    """QKV = X W^T, with element j of each query and key rotated against element j + dim / 2."""
    width, half = (heads + 2 * kv_heads) * dim, dim // 2
    assert block_n % dim == 0

    @T.prim_func
    def kernel(X: T.Tensor((tokens, hidden), DTYPE), W: T.Tensor((width, hidden), DTYPE),
               Cos: T.Tensor((tokens, half), "float32"), Sin: T.Tensor((tokens, half), "float32"),
               QKV: T.Tensor((tokens, width), DTYPE)):
        with T.Kernel(T.ceildiv(width, block_n), T.ceildiv(tokens, BLOCK_M), threads=256) as (col, row):
            total = T.alloc_fragment((BLOCK_M, block_n), "float32")
            multiply(X, W, total, row, col)
            for h in T.unroll(block_n // dim):
                if col * block_n + h * dim < (heads + kv_heads) * dim:
                    for i, j in T.Parallel(BLOCK_M, half):
                        cos, sin = Cos[row * BLOCK_M + i, j], Sin[row * BLOCK_M + i, j]
                        low, high = total[i, h * dim + j], total[i, h * dim + half + j]
                        total[i, h * dim + j] = low * cos - high * sin
                        total[i, h * dim + half + j] = high * cos + low * sin
            T.copy(total, QKV[row * BLOCK_M, col * block_n])

    return kernel


@tilelang.jit
def linear_add(inputs, outputs, block_n):
    """Y = Residual + X W^T."""

    @T.prim_func
    def kernel(X: T.Tensor((tokens, inputs), DTYPE), W: T.Tensor((outputs, inputs), DTYPE),
               Residual: T.Tensor((tokens, outputs), DTYPE), Y: T.Tensor((tokens, outputs), DTYPE)):
        with T.Kernel(T.ceildiv(outputs, block_n), T.ceildiv(tokens, BLOCK_M), threads=256) as (col, row):
            total = T.alloc_fragment((BLOCK_M, block_n), "float32")
            multiply(X, W, total, row, col)
            for i, j in T.Parallel(BLOCK_M, block_n):
                total[i, j] += Residual[row * BLOCK_M + i, col * block_n + j]
            T.copy(total, Y[row * BLOCK_M, col * block_n])

    return kernel


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def gated_linear(inputs, outputs, block_n=128):
    """Y = silu(X Gate^T) * (X Up^T). The two products share each tile of X."""

    @T.prim_func
    def kernel(X: T.Tensor((tokens, inputs), DTYPE), Gate: T.Tensor((outputs, inputs), DTYPE),
               Up: T.Tensor((outputs, inputs), DTYPE), Y: T.Tensor((tokens, outputs), DTYPE)):
        with T.Kernel(T.ceildiv(outputs, block_n), T.ceildiv(tokens, BLOCK_M), threads=256) as (col, row):
            x = T.alloc_shared((BLOCK_M, BLOCK_K), DTYPE)
            w_gate, w_up = (T.alloc_shared((block_n, BLOCK_K), DTYPE) for _ in range(2))
            gate, up = (T.alloc_fragment((BLOCK_M, block_n), "float32") for _ in range(2))
            T.clear(gate)
            T.clear(up)
            for step in T.Pipelined(T.ceildiv(inputs, BLOCK_K), num_stages=4):
                T.copy(X[row * BLOCK_M, step * BLOCK_K], x)
                T.copy(Gate[col * block_n, step * BLOCK_K], w_gate)
                T.copy(Up[col * block_n, step * BLOCK_K], w_up)
                T.gemm(x, w_gate, gate, transpose_B=True)
                T.gemm(x, w_up, up, transpose_B=True)
            for i, j in T.Parallel(BLOCK_M, block_n):
                up[i, j] *= gate[i, j] / (1 + T.exp(-gate[i, j]))
            T.copy(up, Y[row * BLOCK_M, col * block_n])

    return kernel
