# what: shared tiles that repeat a row or a column, and one that only starts so
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((3, 16), T.float32), B: T.Tensor((32,), T.float32), C: T.Tensor((3, 16, 32), T.float32),
         D: T.Tensor((8, 32), T.float32)):
    with T.Kernel(1, threads=64):
        by_row = T.alloc_shared((16, 32), T.float32)
        by_column = T.alloc_shared((16, 32), T.float32)
        patched = T.alloc_shared((16, 32), T.float32)
        x = T.alloc_fragment((16, 32), T.float32)
        for i, j in T.Parallel(16, 32):
            by_column[i, j] = B[j]
        for i, j in T.Parallel(16, 32):
            patched[i, j] = B[j]
        patched[2, 3] = 100
        for k in T.Pipelined(3, num_stages=2):
            for i, j in T.Parallel(16, 32):
                by_row[i, j] = A[k, i]
            T.copy(by_row, x)
            for i, j in T.Parallel(16, 32):
                C[k, i, j] = x[i, j] * by_column[15 - i, 31 - j] + patched[i, j]
        T.copy(by_row[4:12, :], D)


def expect(np, rng):
    a, b = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [(3, 16), 32])
    patched = np.tile(b, (16, 1))
    patched[2, 3] = 100
    return {"A": a, "B": b}, {"C": a[:, :, None] * b[::-1] + patched, "D": np.tile(a[2, 4:12, None], 32)}
