# what: LLVM carries elements of a local array round a loop in registers, which must start with a value
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(
    A: T.Tensor((176, 187), "float16"),
    Rows: T.Tensor((64,), "int32"),
    Steps: T.Tensor((3,), "int16"),
    B: T.Tensor((8, 96), "float16"),
    C: T.Tensor((3, 64, 8), "float32"),
):
    with T.Kernel(3, threads=384) as block:
        a = T.alloc_fragment((64, 64), "float16")
        b = T.alloc_shared((8, 32), "float16")
        c = T.alloc_fragment((64, 8), "float32")
        T.clear(c)
        for k in T.Pipelined(3, num_stages=1):
            for i, j in T.Parallel(64, 64):
                a[i, j] = A[block * 64 + Rows[i], Steps[k] * 64 + j]
            T.copy(B[0, k * 32], b)
            T.gemm(a[:, block * 8 : block * 8 + 32], b, c, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)
        T.copy(c, C[block, :, :])


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((176, 187), (8, 96)))
    rows, steps = rng.permutation(64).astype(np.int32), np.array([2, 0, 1], np.int16)
    tiles = np.pad(a, [(0, 16), (0, 5)]).astype(np.float32).reshape(3, 64, 3, 64)[:, rows][:, :, steps]
    left = np.stack([tiles[block, :, :, block * 8 : block * 8 + 32].reshape(64, 96) for block in range(3)])
    return {"A": a, "Rows": rows, "Steps": steps, "B": b}, {"C": left @ b.T}
