# what: vectors of 4-bit and emulated 8-bit types load, store, convert and reinterpret, with the first lane lowest
import tilelang.language as T
import torch


@T.prim_func
def main(
    Pairs: T.Tensor((4, 32), torch.float4_e2m1fn_x2),
    Words: T.Tensor((32,), T.uint32),
    X: T.Tensor((32, 2), T.float32),
    Wide: T.Tensor((4, 32), T.float32x2),
    Swapped: T.Tensor((4, 32), T.float4_e2m1fnx2),
    Bytes: T.Tensor((32,), T.uint8),
    Signed: T.Tensor((32, 8), T.int32),
    Scales: T.Tensor((32, 4), T.float32),
    Single: T.Tensor((4, 64), T.float32),
):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        tile = T.alloc_shared((4, 32), T.float4_e2m1fnx2)
        T.copy(Pairs, tile)
        T.copy(tile, Wide)
        T.copy(T.view(tile, (4, 64), T.float4_e2m1fn), Single)
        for i, j in T.Parallel(4, 32):
            pair = tile[i, j]
            Swapped[i, j] = T.Shuffle([pair], [1, 0])
        Bytes[me] = T.reinterpret(T.cast(X[me, 0:2], T.float4_e2m1fnx2), T.uint8)
        Signed[me, 0:8] = T.cast(T.reinterpret(Words[me], T.int4x8), T.int32x8)
        Scales[me, 0:4] = T.cast(T.reinterpret(Words[me] & 0x0F0F0F0F | 0x70707070, T.float8_e8m0fnux4), T.float32x4)


def expect(np, rng):
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
    values = np.concatenate([values, -values])
    pairs, words = rng.integers(0, 256, (4, 32), dtype=np.uint8), rng.integers(0, 2**32, 32, dtype=np.uint32)
    codes = rng.integers(0, 16, (32, 2), dtype=np.uint8)
    wide = values[np.stack([pairs & 15, pairs >> 4], -1)]
    nibbles = (words[:, None] >> np.arange(0, 32, 4) & 15).astype(np.int32)
    return {"Pairs": pairs, "Words": words, "X": values[codes]}, {
        "Wide": wide,
        "Swapped": pairs << 4 | pairs >> 4,
        "Bytes": codes[:, 0] | codes[:, 1] << 4,
        "Signed": (nibbles ^ 8) - 8,
        "Scales": np.exp2(nibbles[:, ::2] - 15).astype(np.float32),
        "Single": wide.reshape(4, 64),
    }
