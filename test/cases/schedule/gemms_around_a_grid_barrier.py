# what: after a barrier of the grid, each block multiplies what the other has just written
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128, 256), "float16"), B: T.Tensor((256, 256), "float16"), Middle: T.Tensor((128, 256), "float16"),
         C: T.Tensor((128, 256), "float32")):
    with T.Kernel(2, threads=256) as block:
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 256), "float16")
        c = T.alloc_fragment((64, 256), "float32")
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[block * 64, k * 64], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        T.copy(c, Middle[block * 64, 0])
        T.sync_grid()
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(Middle[64 - block * 64, k * 64], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C[64 - block * 64, 0])


def expect(np, rng):
    a, b = (rng.integers(-1, 2, shape).astype(np.float32) for shape in ((128, 256), (256, 256)))
    return {"A": a.astype(np.float16), "B": b.astype(np.float16)}, {"Middle": (a @ b).astype(np.float16), "C": a @ b @ b}
