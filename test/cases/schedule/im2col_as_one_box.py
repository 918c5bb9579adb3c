# what: im2col of whole runs of a row is a plain copy, with zeros for the padding and past the last tap
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def main(Image: T.Tensor((2, 3, 64, 32), "float16"), Filter: T.Tensor((320, 64), "float16"),
         Out: T.Tensor((384, 64), "float32")):
    with T.Kernel(6, threads=128) as block:
        pixels = T.alloc_shared((64, 32), "float16")
        weights = T.alloc_shared((32, 64), "float16")
        out = T.alloc_fragment((64, 64), "float32")
        T.clear(out)
        for k in T.Pipelined(10, num_stages=3):
            T.c2d_im2col(Image, pixels, block, k, 3, 1, 2, 2)
            T.copy(Filter[k * 32, 0], weights)
            T.gemm(pixels, weights, out)
        T.copy(out, Out[block * 64, 0])


def expect(np, rng):
    image, weights = (rng.standard_normal(shape).astype(np.float16) for shape in ((2, 3, 64, 32), (320, 64)))
    padded = np.pad(image.astype(np.float32), ((0, 0), (2, 2), (2, 2), (0, 0)))
    taps = [padded[:, 2 * y : 2 * y + 3, 2 * x : 2 * x + 64] for y in range(3) for x in range(3)]
    out = np.concatenate(taps, -1).reshape(384, 288) @ weights[:288].astype(np.float32)
    return {"Image": image, "Filter": weights}, {"Out": out}
