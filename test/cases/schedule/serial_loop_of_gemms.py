# what: a plain serial loop of copies and products, whose depth is split over blocks, is pipelined unasked
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 300), "float16"), B: T.Tensor((300, 64), "float16"), C: T.Tensor((2, 64, 64), "float32")):
    with T.Kernel(2, threads=128) as part:
        a = T.alloc_shared((64, 32), "float16")
        b = T.alloc_shared((32, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for k in T.serial(5):
            T.copy(A[0, part * 160 + k * 32], a)
            T.copy(B[part * 160 + k * 32, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C[part, :, :])


def expect(np, rng):
    a, b = (rng.standard_normal(shape).astype(np.float16) for shape in ((64, 300), (300, 64)))
    af, bf = a.astype(np.float32), b.astype(np.float32)
    return {"A": a, "B": b}, {"C": np.stack([af[:, :160] @ bf[:160], af[:, 160:] @ bf[160:]])}
