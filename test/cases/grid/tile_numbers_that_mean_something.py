# what: a scale for each tile, a mask within it, and a grid that leaves rows alone, survive smaller tiles
# arch: sm_80 sm_90a
import tilelang.language as T

K = 1024


@T.prim_func
def main(A: T.Tensor((300, K), "float16"), B: T.Tensor((256, K), "float16"), Scales: T.Tensor((2, 2), "float32"),
         Starts: T.Tensor((2,), "int32"), C: T.Tensor((300, 256), "float32")):
    with T.Kernel(2, 2, threads=256) as (bx, by):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((128, 64), "float16")
        c = T.alloc_fragment((128, 128), "float32")
        staged = T.alloc_shared((128, 128), "float32")
        T.clear(c)
        for k in T.Pipelined(K // 64, num_stages=3):
            T.copy(A[Starts[by], k * 64], a)
            T.copy(B[bx * 128, k * 64], b)
            T.gemm(a, b, c, transpose_B=True)
        for i, j in T.Parallel(128, 128):
            c[i, j] = T.if_then_else(j <= i, c[i, j] * Scales[by, bx], 0)
        T.copy(c, staged)
        T.copy(staged, C[by * 128, bx * 128])


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(300, 1024), (256, 1024)])
    scales, starts = np.array([[1, 2], [3, 4]], np.float32), np.array([150, 7], np.int32)
    c = np.full((300, 256), 7, np.float32)
    inputs = {"A": a, "B": b, "Scales": scales, "Starts": starts, "C": c.copy()}
    for y in range(2):
        for x in range(2):
            tile = a[starts[y]:starts[y] + 128].astype(np.float32) @ b[x * 128:x * 128 + 128].T
            c[y * 128:y * 128 + 128, x * 128:x * 128 + 128] = np.tril(tile) * scales[y, x]
    return inputs, {"C": c}
