# what: nibbles and bytes are loaded in runs and become exact floats, as do integers too large for the short way
import tilelang.language as T


@T.prim_func
def unpack(Packed: T.Tensor((512,), T.uint8), Bytes: T.Tensor((1024,), T.int8), Shorts: T.Tensor((1024,), T.int16),
           Half: T.Tensor((4, 1024), T.float16), Wide: T.Tensor((3, 1024), T.float32)):
    with T.Kernel(1, threads=128):
        for j in T.Parallel(1024):
            Half[0, j] = (Packed[j // 2] >> (j % 2 * 4)) & 15
        for j in T.Parallel(1024):
            Half[1, j] = Bytes[j]
            Half[2, j] = T.cast(Shorts[j], T.int32) >> 6
            Half[3, j] = T.cast(Shorts[j], T.int32) >> 5
            Wide[0, j] = Bytes[j]
            Wide[1, j] = T.cast(Shorts[j], T.uint16)
            Wide[2, j] = T.cast(Shorts[j], T.bfloat16)


def expect(np, rng):
    packed, small = np.arange(512).astype(np.uint8), rng.permutation(1024).astype(np.int8)
    shorts = rng.permutation(np.linspace(-32768, 32767, 1024)).astype(np.int16)
    half = np.stack([np.stack([packed & 15, packed >> 4], 1).ravel(), small, shorts >> 6, shorts >> 5])
    bits = shorts.astype(np.float32).view(np.uint32)
    rounded = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    wide = np.stack([small, shorts.view(np.uint16), rounded])
    return ({"Packed": packed, "Bytes": small, "Shorts": shorts},
            {"Half": half.astype(np.float16), "Wide": wide.astype(np.float32)})
