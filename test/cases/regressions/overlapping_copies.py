# what: a copy reads all of its source before it writes, in a tensor and in a local array
import tilelang.language as T


@T.prim_func
def shift(A: T.Tensor((4, 1024), T.int32), B: T.Tensor((64, 8), T.int32), row: T.int32):
    with T.Kernel(1, threads=64):
        T.copy(A[0, 0:1000], A[0, 3:1003])
        T.copy(A[1:3, :], A[row : row + 2, :])
        own = T.alloc_local((8,), T.int32)
        thread = T.get_thread_binding()
        T.copy(B[thread, :], own)
        T.copy(own[0:7], own[1:8])
        T.copy(own, B[thread, :])


def expect(np, rng):
    a, b = rng.integers(0, 999, (4, 1024), dtype=np.int32), rng.integers(0, 999, (64, 8), dtype=np.int32)
    moved, shifted = a.copy(), b.copy()
    moved[0, 3:1003], moved[2:4], shifted[:, 1:] = a[0, :1000], a[1:3], b[:, :7]
    return {"A": a, "B": b, "row": 2}, {"A": moved, "B": shifted}
