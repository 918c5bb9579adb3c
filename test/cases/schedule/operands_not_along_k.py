# what: 8- and 32-bit operands in each orientation, and few rows, reach wgmma and keep their places in the result
# arch: sm_90a
# args: --keep-tiles
import tilelang.language as T

K = 192


@T.macro
def product(A, B, Bias, C, dtype, rows, columns, threads, turn_a, turn_b):
    with T.Kernel(threads=threads):
        a = T.alloc_shared((64, rows) if turn_a else (rows, 64), dtype)
        b = T.alloc_shared((columns, 64) if turn_b else (64, columns), dtype)
        sums = T.alloc_fragment((rows, columns), "int32" if dtype == "int8" else "float32")
        for i, j in T.Parallel(rows, columns):
            sums[i, j] = i
        for k in T.Pipelined(K // 64, num_stages=2):
            if turn_a:
                T.copy(A[k * 64, 0], a)
            else:
                T.copy(A[0, k * 64], a)
            if turn_b:
                T.copy(B[0, k * 64], b)
            else:
                T.copy(B[k * 64, 0], b)
            T.gemm(a, b, sums, transpose_A=turn_a, transpose_B=turn_b)
        for i, j in T.Parallel(rows, columns):
            C[i, j] = sums[i, j] + Bias[j]


@T.prim_func
def main(X: T.Tensor((K, K), "float32"), Y: T.Tensor((K, K), "int8"), Z: T.Tensor((K, K), "float16"),
         Bias: T.Tensor((K,), "float32"), Wide: T.Tensor((32, 128), "float32"), Narrow: T.Tensor((64, 192), "float32"),
         Bytes: T.Tensor((64, 128), "float32"), Left: T.Tensor((64, 32), "float32"),
         Both: T.Tensor((64, 32), "float32"), BothBytes: T.Tensor((128, 64), "float32"),
         Few: T.Tensor((16, 64), "float32")):
    product(X, X, Bias, Wide, "float32", 32, 128, 128, False, False)
    product(X, X, Bias, Narrow, "float32", 64, 192, 256, False, False)
    product(Y, Y, Bias, Bytes, "int8", 64, 128, 128, False, False)
    product(X, X, Bias, Left, "float32", 64, 32, 128, True, True)
    product(X, X, Bias, Both, "float32", 64, 32, 128, True, False)
    product(Y, Y, Bias, BothBytes, "int8", 128, 64, 256, True, False)
    product(Z, Z, Bias, Few, "float16", 16, 64, 128, False, False)


def expect(np, rng):
    x, bias = rng.integers(-4, 5, (192, 192)).astype(np.float32), rng.integers(-99, 99, 192).astype(np.float32)

    def result(a, b, rows, columns):
        return (a @ b)[:rows, :columns] + bias[:columns] + np.arange(rows, dtype=np.float32)[:, None]

    return {"X": x, "Y": x.astype(np.int8), "Z": x.astype(np.float16), "Bias": bias}, {
        "Wide": result(x, x, 32, 128), "Narrow": result(x, x, 64, 192), "Bytes": result(x, x, 64, 128),
        "Left": result(x.T, x.T, 64, 32), "Both": result(x.T, x, 64, 32), "BothBytes": result(x.T, x, 128, 64),
        "Few": result(x, x, 16, 64)}
