# what: a convolution's tiles take another size, and the last one steps back, though the source numbers its own
# arch: sm_90a sm_100a
# args: --limit num_sms=2
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((3, 11, 11, 64), "float16"), W: T.Tensor((576, 64), "float16"), Y: T.Tensor((363, 64), "float16")):
    with T.Kernel(1, T.ceildiv(363, 128), threads=256) as (column, row):
        pixels = T.alloc_shared((128, 64), "float16")
        weights = T.alloc_shared((64, 128), "float16")
        sums = T.alloc_fragment((128, 128), "float32")
        T.clear(sums)
        for k in T.Pipelined(9, num_stages=3):
            T.im2col(X, pixels, row, k, 3, 1, 1, 1)
            T.copy(W[k * 64, column * 128], weights)
            T.gemm(pixels, weights, sums)
        T.copy(sums, Y[row * 128, column * 128])


def expect(np, rng):
    x, w = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((3, 11, 11, 64), (576, 64)))
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]).astype(np.float32)
    taps = [padded[:, i : i + 11, j : j + 11] for i in range(3) for j in range(3)]
    y = np.concatenate(taps, -1).reshape(363, 576) @ w.astype(np.float32)
    return {"X": x, "W": w}, {"Y": y.astype(np.float16)}
