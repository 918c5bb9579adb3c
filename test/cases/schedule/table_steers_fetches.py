# what: a copied row of a mask, cut short by the mask's edge, decides which tiles are fetched
# tolerance: 2e-3
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128, 384), "float16"), B: T.Tensor((384, 64), "float16"), Mask: T.Tensor((2, 5), "int32"),
         C: T.Tensor((128, 64), "float32")):
    with T.Kernel(2, threads=128) as block:
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        wanted = T.alloc_fragment((6,), "int32")
        T.copy(Mask[block, 0], wanted)
        T.clear(c)
        for k in T.Pipelined(6, num_stages=2):
            if wanted[k] != 0:
                T.copy(A[block * 64, k * 64], a)
                T.copy(B[k * 64, 0], b)
                T.gemm(a, b, c)
        T.copy(c, C[block * 64, 0])


def expect(np, rng):
    a, b = (rng.standard_normal(shape).astype(np.float16) for shape in ((128, 384), (384, 64)))
    mask = np.array([[1, 0, 0, 1, 1], [1, 1, 0, 1, 0]], np.int32)
    keep = np.pad(mask, ((0, 0), (0, 1))).repeat(64, 0).repeat(64, 1)
    return {"A": a, "B": b, "Mask": mask}, {"C": (a * keep).astype(np.float32) @ b.astype(np.float32)}
