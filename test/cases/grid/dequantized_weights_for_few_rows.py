# what: a loop that unpacks 4-bit weights is cut into narrower tiles, and shared among blocks
# arch: sm_80 sm_90a
import tilelang.language as T

M, N, K = 5, 256, 4096


@T.prim_func
def main(A: T.Tensor((M, K), "float16"), W: T.Tensor((N, K // 2), "uint8"), Scales: T.Tensor((N, K // 128), "float16"),
         C: T.Tensor((M, N), "float32")):
    with T.Kernel(N // 128, threads=128) as bx:
        a = T.alloc_shared((64, 128), "float16")
        packed = T.alloc_shared((128, 64), "uint8")
        w = T.alloc_shared((128, 128), "float16")
        c = T.alloc_fragment((64, 128), "float32")
        T.clear(c)
        for k in T.Pipelined(K // 128, num_stages=2):
            T.copy(A[0, k * 128], a)
            T.copy(W[bx * 128, k * 64], packed)
            for i, j in T.Parallel(128, 128):
                w[i, j] = T.cast((packed[i, j // 2] >> (j % 2 * 4)) & 15, "float16") * Scales[bx * 128 + i, k]
            T.gemm(a, w, c, transpose_B=True)
        T.copy(c, C[0, bx * 128])


def expect(np, rng):
    a, w = rng.integers(-2, 3, (5, 4096)).astype(np.float16), rng.integers(0, 256, (256, 2048)).astype(np.uint8)
    scales = rng.integers(1, 3, (256, 32)).astype(np.float16)
    weights = np.stack([w & 15, w >> 4], -1).reshape(256, 4096) * np.repeat(scales, 128, 1).astype(np.float32)
    return {"A": a, "W": w, "Scales": scales}, {"C": a.astype(np.float32) @ weights.T}
