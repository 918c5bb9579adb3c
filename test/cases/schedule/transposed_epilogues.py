# what: an accumulator is stored transposed, to an operand's tile and past the edges of a tensor
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((248, 64), "float16"), B: T.Tensor((64, 96), "float16"), Out: T.Tensor((90, 2, 248), "float16")):
    with T.Kernel(2, 2, threads=256) as (block, side):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((64, 96), "float16")
        flipped = T.alloc_shared((96, 128), "float16")
        eye = T.alloc_shared((96, 96), "float16")
        c = T.alloc_fragment((128, 96), "float32")
        T.copy(A[block * 128, 0], a)
        T.copy(B, b)
        for i, j in T.Parallel(96, 96):
            eye[i, j] = T.if_then_else(i == j, side + 1, 0)
        T.gemm(a, b, c, clear_accum=True)
        for i, j in T.Parallel(128, 96):
            flipped[j, i] = c[i, j]
        T.gemm(flipped, eye, c, transpose_A=True)
        for i, j in T.Parallel(128, 96):
            Out[j, side, block * 128 + i] = c[i, j]


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((248, 64), (64, 96)))
    c = (a @ b).T[:90]
    return {"A": a, "B": b}, {"Out": np.stack([2 * c, 3 * c], 1)}
