"""The layer's matrix products. Each finishes its own elementwise work while the sums are in registers."""

import tilelang
import tilelang.language as T

DTYPE = "bfloat16"
BLOCK_K, PIECE = 64, 1024
tokens = T.dynamic("tokens")


@T.macro
def multiply(X, W, total, row, col, part=0, parts=1):
    """total = the tile at (row, col) of X W^T, or one part of its sum."""
    block_m, block_n = total.shape
    steps = T.ceildiv(X.shape[1], BLOCK_K * parts)
    x = T.alloc_shared((block_m, BLOCK_K), DTYPE)
    w = T.alloc_shared((block_n, BLOCK_K), DTYPE)
    T.clear(total)
    for step in T.Pipelined(steps, num_stages=8):
        T.copy(X[row * block_m, (part * steps + step) * BLOCK_K], x)
        T.copy(W[col * block_n, (part * steps + step) * BLOCK_K], w)
        T.gemm(x, w, total, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)


@tilelang.jit
def qkv_rotary(hidden, heads, kv_heads, dim, block_m, block_n):
    """QKV = X W^T, with element j of each query and key rotated against element j + dim / 2."""
    width, half = (heads + 2 * kv_heads) * dim, dim // 2
    assert block_n % dim == 0

    @T.prim_func
    def kernel(X: T.Tensor((tokens, hidden), DTYPE), W: T.Tensor((width, hidden), DTYPE),
               Cos: T.Tensor((tokens, half), "float32"), Sin: T.Tensor((tokens, half), "float32"),
               QKV: T.Tensor((tokens, width), DTYPE)):
        with T.Kernel(T.ceildiv(width, block_n), T.ceildiv(tokens, block_m), threads=2 * block_m) as (col, row):
            total = T.alloc_fragment((block_m, block_n), "float32")
            multiply(X, W, total, row, col)
            for h in T.unroll(block_n // dim):
                if col * block_n + h * dim < (heads + kv_heads) * dim:
                    for i, j in T.Parallel(block_m, half):
                        cos, sin = Cos[row * block_m + i, j], Sin[row * block_m + i, j]
                        low, high = total[i, h * dim + j], total[i, h * dim + half + j]
                        total[i, h * dim + j] = low * cos - high * sin
                        total[i, h * dim + half + j] = high * cos + low * sin
            T.copy(total, QKV[row * block_m, col * block_n])

    return kernel


@tilelang.jit
def linear_add(inputs, outputs, block_m, block_n, parts):
    """Y = Residual + X W^T. Splitting each sum into parts gives every multiprocessor work when tokens are few."""
    grid = T.ceildiv(outputs, block_n), T.ceildiv(tokens, block_m)

    @T.prim_func
    def whole(X: T.Tensor((tokens, inputs), DTYPE), W: T.Tensor((outputs, inputs), DTYPE),
              Residual: T.Tensor((tokens, outputs), DTYPE), Y: T.Tensor((tokens, outputs), DTYPE)):
        with T.Kernel(*grid, threads=2 * block_m) as (col, row):
            total = T.alloc_fragment((block_m, block_n), "float32")
            multiply(X, W, total, row, col)
            for i, j in T.Parallel(block_m, block_n):
                total[i, j] += Residual[row * block_m + i, col * block_n + j]
            T.copy(total, Y[row * block_m, col * block_n])

    @T.prim_func
    def split(X: T.Tensor((tokens, inputs), DTYPE), W: T.Tensor((outputs, inputs), DTYPE),
              Residual: T.Tensor((tokens, outputs), DTYPE), Y: T.Tensor((tokens, outputs), DTYPE)):
        Parts = T.alloc_global((parts, tokens, outputs), "float32")
        with T.Kernel(*grid, parts, threads=2 * block_m) as (col, row, part):
            total = T.alloc_fragment((block_m, block_n), "float32")
            multiply(X, W, total, row, col, part, parts)
            T.copy(total, Parts[part, row * block_m, col * block_n])
        with T.Kernel(tokens, T.ceildiv(outputs, PIECE), threads=PIECE // 4) as (token, piece):
            sums = T.alloc_fragment((PIECE,), "float32")
            T.copy(Residual[token, piece * PIECE], sums)
            for part in T.unroll(parts):
                for j in T.Parallel(PIECE):
                    sums[j] += Parts[part, token, piece * PIECE + j]
            T.copy(sums, Y[token, piece * PIECE])

    return whole if parts == 1 else split


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def gated_linear(inputs, outputs, block_n, block_m=128):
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
