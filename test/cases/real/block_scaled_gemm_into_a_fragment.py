# what: T.gemm_blockscaled multiplies 4-bit floats with a float8 scale for every 16, in both layouts of the scales.
# arch: sm_80 sm_120a
import tilelang.language as T

Factor, Scales = T.Tensor((64, 128), T.float4_e2m1fn), T.Tensor((64, 2), T.uint32)
DEPTHS = {"sf_a_granularity_k": 16, "sf_b_granularity_k": 16}


@T.prim_func
def main(A: Factor, B: Factor, Rows: Scales, Chunks: Scales, C: T.Tensor((2, 64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        a, b = T.alloc_shared((64, 128), A.dtype), T.alloc_shared((64, 128), B.dtype)
        scales = T.alloc_shared((64, 2), T.uint32)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.copy(B, b)
        T.copy(Rows, scales)
        for k in T.serial(2):
            left, right = a[:, k * 64 : k * 64 + 64], b[:, k * 64 : k * 64 + 64]
            T.gemm_blockscaled(left, right, c, scales, scales, False, True, 0, k == 0, k_start=k * 64, **DEPTHS)
        T.copy(c, C[0, :, :])
        T.copy(Chunks, scales)
        T.clear(c)
        T.mma_gemm_blockscaled(
            a, b, c, scales, scales, transpose_B=True, k_start=0, sf_layout="blockscaled_chunk_kmajor", **DEPTHS
        )
        T.copy(c, C[1, :, :])


def expect(np, rng):
    sizes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    codes = rng.integers(0, 16, (2, 64, 128))
    scales = rng.integers(6, 9, (64, 8)) * 8 + rng.choice([0, 4], (64, 8))
    factors = np.concatenate([sizes, -sizes])[codes] * np.repeat(2.0 ** (scales // 8 - 7) * (1 + scales % 8 / 8), 16, 1)
    a, b = (codes[..., ::2] | codes[..., 1::2] << 4).astype(np.uint8)
    words = scales.astype(np.uint8).view(np.uint32)
    chunks = np.ascontiguousarray(words.reshape(2, 32, 2).transpose(2, 1, 0)).reshape(64, 2)
    c = (factors[0] @ factors[1].T).astype(np.float32)
    return {"A": a, "B": b, "Rows": words, "Chunks": chunks}, {"C": np.stack([c, c])}
