# what: a fragment of 4-bit floats is packed where a view reads its bytes
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((16, 64), "float32"), Bytes: T.Tensor((16, 32), "uint8"), Back: T.Tensor((16, 64), "float32")):
    with T.Kernel(1, threads=64):
        codes = T.alloc_fragment((16, 64), T.float4_e2m1fn)
        for i, j in T.Parallel(16, 64):
            codes[i, j] = T.clamp(X[i, j], -4, 4)
        T.copy(T.view(codes, (16, 32), T.uint8), Bytes)
        T.copy(codes, Back)


def expect(np, rng):
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 4], np.float32)
    codes = rng.integers(0, 7, (16, 64), dtype=np.uint8)
    return {"X": values[codes]}, {"Bytes": codes[:, ::2] | codes[:, 1::2] << 4, "Back": values[codes]}
