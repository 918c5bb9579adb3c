# what: 4-bit floats pack two to a byte and round to even, and an e8m0 scale rounds up
import tilelang.language as T

rows = T.dynamic("rows")


@T.prim_func
def quantize(
    X: T.Tensor((rows, 32), T.float32),
    Codes: T.Tensor((rows, 32), T.float4_e2m1fn),
    Scales: T.Tensor((rows,), T.float8_e8m0fnu),
    Back: T.Tensor((rows, 32), T.float32),
):
    with T.Kernel(T.ceildiv(rows, 8), threads=64) as block:
        x = T.alloc_fragment((8, 32), T.float32)
        largest = T.alloc_fragment((8,), T.float32)
        codes = T.alloc_shared((8, 32), T.float4_e2m1fn)
        T.copy(X[block * 8, 0], x)
        T.reduce_absmax(x, largest)
        for i in T.Parallel(8):
            scale = T.cast(largest[i] / 6, T.float8_e8m0fnu)
            Scales[block * 8 + i] = scale
            largest[i] = scale
        for i, j in T.Parallel(8, 32):
            codes[i, j] = x[i, j] / largest[i]
        T.copy(codes, Codes[block * 8, 0])
        for i, j in T.Parallel(8, 32):
            Back[block * 8 + i, j] = codes[i, j] * largest[i]


def expect(np, rng):
    x = (rng.integers(-24, 25, (11, 32)) * 2.0 ** rng.integers(-9, 9, (11, 1))).astype(np.float32)
    powers = np.ceil(np.log2(np.abs(x).max(1, keepdims=True) / 6))
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    nearest = (np.abs(np.abs(x / 2**powers)[..., None] - values) + np.arange(8) % 2 * 1e-6).argmin(-1)
    codes = (nearest + 8 * (x < 0)).astype(np.uint8)
    return {"X": x}, {
        "Codes": codes[:, ::2] | codes[:, 1::2] << 4,
        "Scales": (powers[:, 0] + 127).astype(np.uint8),
        "Back": (np.copysign(values[nearest], x) * 2**powers).astype(np.float32),
    }
