# what: loops that each write a box of a GEMM's operand, and atomics on four neighbours at a loaded row
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 64), "float16"), B: T.Tensor((64, 64), "float16"), Rows: T.Tensor((64,), "int32"),
         C: T.Tensor((8, 64), "float32")):
    with T.Kernel(1, threads=128):
        a, c = T.alloc_fragment((64, 64), "float16"), T.alloc_fragment((64, 64), "float32")
        b, sums = T.alloc_shared((64, 64), "float16"), T.alloc_shared((64, 64), "float32")
        T.copy(B, b)
        for i, j in T.Parallel(32, 64):
            a[i, j] = A[i, j]
        for i, j in T.Parallel(32, 24):
            a[32 + i, j] = 2 * A[i, j]
        for i, j in T.Parallel(32, 40):
            a[32 + i, 24 + j] = A[32 + i, j] + 1
        T.gemm(a, b, c, clear_accum=True)
        T.copy(c, sums)
        for i, j in T.Parallel(64, 16):
            T.atomic_addx4(C[Rows[i], 4 * j], sums[i, 4 * j])


def expect(np, rng):
    a, b = (rng.integers(-4, 5, (64, 64)).astype(np.float16) for _ in range(2))
    rows = rng.integers(0, 9, 64).astype(np.int32)
    operand = np.block([[a[:32]], [np.hstack([2 * a[:32, :24], a[32:, :40] + 1])]]).astype(np.float32)
    c = np.zeros((9, 64), np.float32)
    np.add.at(c, rows, operand @ b)
    return {"A": a, "B": b, "Rows": rows, "C": 0 * c[:8]}, {"C": c[:8]}
