# what: TMA walks strided, dilated windows across rows and images, two taps to a tile, and gives zeros past the last tap
# arch: sm_90a sm_100a sm_120a
# args: --keep-tiles
import tilelang.language as T

images = T.dynamic("images")


@T.prim_func
def main(X: T.Tensor((images, 11, 14, 64), "float16"), W: T.Tensor((640, 64), "float16"),
         Y: T.Tensor((images * 30, 64), "float32")):
    with T.Kernel(T.ceildiv(images * 30, 128), threads=128) as block:
        pixels = T.alloc_shared((128, 128), "float16")
        weights = T.alloc_shared((128, 64), "float16")
        sums = T.alloc_fragment((128, 64), "float32")
        T.clear(sums)
        for k in T.Pipelined(5, num_stages=2):
            T.im2col(X, pixels, block, k, 3, 2, 2, 1)
            T.copy(W[k * 128, 0], weights)
            T.gemm(pixels, weights, sums)
        T.copy(sums, Y[block * 128, 0])


def expect(np, rng):
    x = rng.integers(-3, 4, (5, 11, 14, 64)).astype(np.float16)
    w = rng.integers(-3, 4, (640, 64)).astype(np.float16)
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]).astype(np.float32)
    taps = [padded[:, 2 * i : 2 * i + 9 : 2, 2 * j : 2 * j + 11 : 2] for i in range(3) for j in range(3)]
    return {"X": x, "W": w}, {"Y": np.concatenate(taps, -1).reshape(150, 576) @ w[:576].astype(np.float32)}
