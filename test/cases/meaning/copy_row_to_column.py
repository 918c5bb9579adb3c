# what: A row of run-time length moves onto a column that crosses it, in a tensor and in a shared tile.
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def cross(A: T.Tensor((n, n), "int32"), B: T.Tensor((32, 32), "int32"), row: T.int32, count: T.int32):
    with T.Kernel(1, threads=32):
        tile = T.alloc_shared((32, 32), "int32")
        T.copy(A[row, 0:n], A[0:n, 5])
        T.copy(B, tile)
        T.copy(tile[0:count, 20], tile[3, 0:count])
        T.copy(tile, B)


def expect(np, rng):
    a = np.arange(600 * 600, dtype=np.int32).reshape(600, 600)
    b = np.arange(1024, dtype=np.int32).reshape(32, 32)
    moved, turned = a.copy(), b.copy()
    moved[:, 5] = a[590]
    turned[3, :27] = b[:27, 20]
    return {"A": a, "B": b, "row": 590, "count": 27}, {"A": moved, "B": turned}
