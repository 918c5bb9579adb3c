# what: tiles whose rows are no multiple of 64 swap their operands, and store the result transposed
# arch: sm_90a
# args: --limit num_sms=4
import tilelang.language as T


@T.macro
def multiply(A, B, C, transposed):
    with T.Kernel(T.ceildiv(C.shape[1], 128), T.ceildiv(C.shape[0], 128), threads=128) as (bx, by):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((128, 64) if transposed else (64, 128), T.float16)
        total = T.alloc_fragment((128, 128), T.float32)
        T.clear(total)
        for k in T.Pipelined(16, num_stages=2):
            T.copy(A[by * 128, k * 64], a)
            T.copy(B[bx * 128, k * 64] if transposed else B[k * 64, bx * 128], b)
            T.gemm(a, b, total, transpose_B=transposed)
        for i, j in T.Parallel(128, 128):
            total[i, j] += (by * 128 + i) % 7 - (bx * 128 + j) % 5
        T.copy(total, C[by * 128, bx * 128])


@T.prim_func
def gemms(A: T.Tensor((141, 1024), T.float16), B: T.Tensor((1024, 256), T.float16), C: T.Tensor((141, 256), T.float16),
          X: T.Tensor((401, 1024), T.float16), W: T.Tensor((256, 1024), T.float16), Y: T.Tensor((401, 256), T.float16)):
    multiply(A, B, C, False)
    multiply(X, W, Y, True)


def expect(np, rng):
    a, b, x = (rng.integers(-1, 2, shape).astype(np.float32) for shape in [(141, 1024), (1024, 256), (401, 1024)])
    c, y = (each @ b + np.arange(len(each))[:, None] % 7 - np.arange(256) % 5 for each in (a, x))
    inputs = {"A": a, "B": b, "X": x, "W": b.T.copy()}
    return {name: each.astype(np.float16) for name, each in inputs.items()}, {"C": c.astype("f2"), "Y": y.astype("f2")}
