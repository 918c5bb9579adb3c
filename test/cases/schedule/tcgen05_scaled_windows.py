# what: a pair of blocks fetches windows together, while each takes its own scales and adds up each step's GEMM itself
# arch: sm_100a
# args: --keep-tiles
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((3, 9, 9, 32), "bfloat16"), W: T.Tensor((32, 288), "bfloat16"),
         Scales: T.Tensor((9, 256), "float32"), Y: T.Tensor((243, 32), "float32")):
    with T.Kernel(1, 2, threads=128) as (_, block):
        pixels = T.alloc_shared((128, 32), "bfloat16")
        weights = T.alloc_shared((32, 32), "bfloat16")
        scales = T.alloc_shared((128,), "float32")
        part = T.alloc_fragment((128, 32), "float32")
        sums = T.alloc_fragment((128, 32), "float32")
        T.clear(sums)
        for k in T.Pipelined(9, num_stages=2):
            T.im2col(X, pixels, block, k, 3, 1, 1, 1)
            T.copy(W[0, k * 32], weights)
            T.copy(Scales[k, block * 128 : block * 128 + 128], scales)
            T.gemm(pixels, weights, part, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(128, 32):
                sums[i, j] += part[i, j] * scales[i]
        T.copy(sums, Y[block * 128, 0])


def expect(np, rng):
    x, w, scales = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((3, 9, 9, 32), (32, 288), (9, 256)))
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = [padded[:, i : i + 9, j : j + 9].reshape(243, 32) for i in range(3) for j in range(3)]
    taps = [window * scale[:243, None] for window, scale in zip(windows, scales)]
    return {"X": x, "W": w, "Scales": scales}, {"Y": np.concatenate(taps, -1) @ w.T}
