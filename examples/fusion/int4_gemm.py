# what: a linear layer whose 4-bit weights are unpacked and scaled in registers, on their way to the tensor cores
# args: -D M=5 -D N=72 -D K=512
# tolerance: 5e-3
import tilelang
import tilelang.language as T

GROUP = 128  # Weights along K that share a scale. Each is stored as weight / scale + 8, from 0 to 15.
PER_WORD = 8


def word_of(k):
    """Weights are packed once, in the order of their use: a thread's share of a group is four adjacent words."""
    return k // GROUP * (GROUP // PER_WORD) + k % 8 // 2 * 4 + k % GROUP // 32


def unpack(word, k):
    """Neighbours lie 16 bits apart, so one mask gives two. Under the bits of 128.0, a nibble n reads as 128 + n."""
    pair = (word >> (k % 32 // 8 * 4)) & 0x000F000F | 0x43004300
    return T.reinterpret(T.cast(pair >> (k % 2 * 16), "uint16"), "bfloat16") - T.bfloat16(128 + 8)


@tilelang.jit
def int4_gemm(M, N, K, block_m=16, block_n=128, block_k=256, stages=4, threads=256):
    assert K % GROUP == 0 and block_k % GROUP == 0

    @T.prim_func
    def kernel(X: T.Tensor((M, K), "bfloat16"), Packed: T.Tensor((N, K // PER_WORD), "int32"),
               Scale: T.Tensor((K // GROUP, N), "bfloat16"), Y: T.Tensor((M, N), "bfloat16")):
        with T.Kernel(T.ceildiv(N, block_n), T.ceildiv(M, block_m), threads=threads) as (col, row):
            x = T.alloc_shared((block_m, block_k), "bfloat16")
            packed = T.alloc_shared((block_n, block_k // PER_WORD), "int32")
            scale = T.alloc_shared((block_k // GROUP, block_n), "bfloat16")
            weights = T.alloc_fragment((block_n, block_k), "bfloat16")
            # The product is transposed: only its left side may be in registers, and only its right may be narrow.
            total = T.alloc_fragment((block_n, block_m), "float32")
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(K, block_k), num_stages=stages):
                T.copy(X[row * block_m, step * block_k], x)
                T.copy(Packed[col * block_n, step * (block_k // PER_WORD)], packed)
                T.copy(Scale[step * (block_k // GROUP), col * block_n], scale)
                for n, k in T.Parallel(block_n, block_k):
                    weights[n, k] = unpack(packed[n, word_of(k)], k) * scale[k // GROUP, n]
                T.gemm(weights, x, total, transpose_B=True)
            for n, m in T.Parallel(block_n, block_m):
                Y[row * block_m + m, col * block_n + n] = total[n, m]

    return kernel


def expect(np, rng):
    x = rng.integers(-8, 9, (5, 512)).astype(np.float32) / 16
    scale = rng.integers(1, 16, (4, 72)).astype(np.float32) / 64
    nibbles = rng.integers(0, 16, (72, 512), dtype=np.int32)
    in_words = nibbles.reshape(72, 4, 4, 4, 4, 2).transpose(0, 1, 4, 2, 5, 3).reshape(72, 64, 8)
    packed = np.bitwise_or.reduce(in_words << np.arange(0, 32, 4, dtype=np.int32), axis=2)
    weights = (nibbles - 8).astype(np.float32) * np.repeat(scale.T, 128, axis=1)
    return {"X": x, "Packed": packed, "Scale": scale}, {"Y": x @ weights.T}
