# what: 4-bit weights are unpacked straight from their tensor, and A is converted as it is copied
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((120, 384), "int8"), Packed: T.Tensor((60, 192), "uint8"), Scale: T.Tensor((60, 3), "float16"),
         C: T.Tensor((120, 60), "float32")):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((128, 64), "float16")
        w = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((128, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(6, num_stages=3):
            T.copy(A[0, k * 64], a)
            for i, j in T.Parallel(64, 64):
                w[i, j] = T.cast((Packed[i, (k * 64 + j) // 2] >> (j % 2 * 4)) & 15, "float16") * Scale[i, k // 2]
            T.gemm(a, w, c, transpose_B=True)
        T.copy(c, C[0, 0])


def expect(np, rng):
    a = rng.integers(-3, 4, (120, 384)).astype(np.int8)
    packed = rng.integers(0, 256, (60, 192)).astype(np.uint8)
    scale = rng.integers(-2, 3, (60, 3)).astype(np.float16)
    w = np.stack([packed & 15, packed >> 4], -1).reshape(60, 384) * scale.repeat(128, 1).astype(np.float32)
    return {"A": a, "Packed": packed, "Scale": scale}, {"C": a.astype(np.float32) @ w.T}
