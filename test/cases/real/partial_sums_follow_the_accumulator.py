# what: iterations that add into one element, picked by some digits of their indices, need no tile of shared memory
# arch: sm_90a
# args: -Werror
import tilelang.language as T


@T.prim_func
def main(
    A: T.Tensor((128, 32), T.float16),
    Big: T.Tensor((200, 256), T.float32),
    Y: T.Tensor((200, 256), T.float32),
    Parts: T.Tensor((128, 2), T.float32),
    Thirds: T.Tensor((4,), T.float32),
):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 32), T.float16)
        kept = T.alloc_shared((200, 256), T.float32)
        product = T.alloc_fragment((128, 128), T.float32)
        parts = T.alloc_fragment((128, 2), T.float32)
        T.copy(Big, kept)
        T.copy(A, a)
        T.gemm(a, a, product, transpose_B=True, clear_accum=True)
        T.clear(parts)
        for i, j in T.Parallel(128, 128):
            parts[i % 64 // 16 * 32 + i % 8 * 4 + j % 8 // 2, j % 2] += product[i, j]
        T.copy(parts, Parts)
        for i, j in T.Parallel(200, 256):
            Y[i, j] = kept[199 - i, j]
        for i in T.Parallel(12):
            Thirds[i % 4] += kept[0, i]


def expect(np, rng):
    a, big = rng.integers(-2, 3, (128, 32)), rng.integers(0, 999, (200, 256)).astype(np.float32)
    i, j = np.indices((128, 128))
    parts = np.zeros((128, 2), np.float32)
    np.add.at(parts, (i % 64 // 16 * 32 + i % 8 * 4 + j % 8 // 2, j % 2), a @ a.T)
    inputs = {"A": a.astype(np.float16), "Big": big, "Thirds": np.zeros(4, np.float32)}
    return inputs, {"Y": big[::-1], "Parts": parts, "Thirds": big[0, :12].reshape(3, 4).sum(0)}
