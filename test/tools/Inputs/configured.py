import itertools

import tilelang
import tilelang.language as T


def tiles(*rows):
    return [dict(zip(("block_m", "block_n"), row, strict=True)) for row in rows]


def product(M, N, K, block_m, block_n, flaw=None, block_k=64):
    assert flaw != "refused"
    columns = N // block_n if flaw == "floor" else T.ceildiv(N, block_n)
    result = "float16" if flaw == "half" else "float32"

    @T.prim_func
    def kernel(A: T.Tensor((M, K), "float16"), B: T.Tensor((N, K), "float16"), C: T.Tensor((M, N), result)):
        rows = M // block_m if flaw == "floor" else T.ceildiv(M, block_m)
        with T.Kernel(columns, rows, threads=256 if block_m > 64 else 128) as (col, row):
            a = T.alloc_shared((1 << 13 if flaw == "huge" else block_m, block_k), "float16")
            b = T.alloc_shared((block_n, block_k), "float16")
            total = T.alloc_fragment((block_m, block_n), "float32")
            if flaw == "demand":
                T.assume(M % block_m == 0)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(K, block_k), num_stages=3):
                T.copy(A[row * block_m, step * block_k], a[0:block_m, :])
                T.copy(B[col * block_n, step * block_k], b)
                T.gemm(a[0:block_m, :], b, total, transpose_B=True)
            T.copy(total, C[row * block_m, col * block_n])

    return kernel


@tilelang.autotune(configs=tiles((64, 32), (64, 128), (128, 256)))
@tilelang.jit
def listed(M, N, K, block_m, block_n):
    return product(M, N, K, block_m, block_n)


@tilelang.autotune(configs=tiles((64, 128), (128, 256)))
@tilelang.jit
def with_defaults(M, N, K, block_m=64, block_n=32):
    return product(M, N, K, block_m, block_n)


def called(M, N, K, block_n=1):
    """Its own `block_n` is not the one that is tuned."""
    return listed(M, N * block_n, K)


@tilelang.autotune(configs=[{"block_m": m, "block_n": n, "block_k": k} for m, n, k in itertools.product(
    (16, 32, 64, 128, 256), (16, 32, 64, 128, 256), (16, 32, 64, 128))])
@tilelang.jit
def hundred(M, N, K, block_m, block_n, block_k):
    return product(M, N, K, block_m, block_n, block_k=block_k)


def scaled(block_m, block_n, block_k=128, splits=1, adds=False):
    """Right only where a tile is as deep as a scale's group, and one block has all of a sum."""

    @T.prim_func
    def kernel(A: T.Tensor((4096, 4096), "float16"), B: T.Tensor((4096, 4096), "float16"),
               Scales: T.Tensor((32,), "float16"), C: T.Tensor((4096, 4096), "float32")):
        with T.Kernel(4096 // block_n, 4096 // block_m, splits, threads=128) as (col, row, part):
            a = T.alloc_shared((block_m, block_k), "float16")
            b = T.alloc_shared((block_n, block_k), "float16")
            total = T.alloc_fragment((block_m, block_n), "float32")
            T.clear(total)
            for step in T.Pipelined(4096 // block_k // splits, num_stages=2):
                group = step * splits + part
                for i, k in T.Parallel(block_m, block_k):
                    a[i, k] = A[row * block_m + i, group * block_k + k] * Scales[group]
                T.copy(B[col * block_n, group * block_k], b)
                T.gemm(a, b, total, transpose_B=True)
            (T.atomic_add(C[row * block_m, col * block_n], total) if adds
             else T.copy(total, C[row * block_m, col * block_n]))

    return kernel


def marked(M, mark=0, width=32, wrong_below=0):
    """Writes `mark`, so that a result shows which bindings ran."""

    @T.prim_func
    def kernel(A: T.Tensor((M,), "float32"), B: T.Tensor((M,), "float32")):
        scratch = T.alloc_global((M,), "float32")
        with T.Kernel(T.ceildiv(M, width), threads=32) as part:
            for j in T.Parallel(width):
                scratch[part * width + j] = A[part * width + j] + T.if_then_else(M < wrong_below, 1, 0)
        with T.Kernel(T.ceildiv(M, width), threads=32) as part:
            for j in T.Parallel(width):
                B[part * width + j] = scratch[part * width + j] + mark

    return kernel
