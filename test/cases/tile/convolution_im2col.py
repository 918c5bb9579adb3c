# what: T.im2col feeds a strided, padded convolution whose tiles a persistent loop deals out
import tilelang.language as T


@T.prim_func
def convolve(X: T.Tensor((2, 9, 11, 32), "half"), W: T.Tensor((288, 128), "half"), Y: T.Tensor((60, 128), "float")):
    with T.Kernel(1, threads=128) as worker:
        pixels = T.alloc_shared((64, 32), T.float16)
        weights = T.alloc_shared((32, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        for row, column in T.Persistent([1, 2], 1, worker):
            T.clear(sums)
            for k in T.Pipelined(9, num_stages=2):
                T.im2col(X, pixels, row, k, 3, 2, 1, 1)
                T.copy(W[k * 32, column * 64], weights)
                T.gemm(pixels, weights, sums)
            T.copy(sums, Y[row * 64, column * 64])


def expect(np, rng):
    x = rng.integers(-3, 4, (2, 9, 11, 32)).astype(np.float16)
    w = rng.integers(-3, 4, (288, 128)).astype(np.float16)
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]).astype(np.float32)
    taps = [padded[:, i : i + 9 : 2, j : j + 11 : 2] for i in range(3) for j in range(3)]
    return {"X": x, "W": w}, {"Y": np.concatenate(taps, -1).reshape(60, 288) @ w.astype(np.float32)}
