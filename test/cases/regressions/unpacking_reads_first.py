# what: an assignment reads all its parts before it writes any, be they in a list, a generator or slices
import tilelang.language as T


@T.prim_func
def swaps(A: T.Tensor((16,), T.int32)):
    with T.Kernel(1, threads=1):
        A[0], A[1] = [A[1], A[0]]
        A[2], A[3] = (A[i] for i in (3, 2))
        A[4:6], A[6:8] = A[6:8], A[4:6]
        held = T.alloc_var(T.int32x4)
        held = A[8:12]
        A[8:12] = A[12:16]
        A[12:16] = held


def expect(np, rng):
    a = rng.permutation(16).astype(np.int32)
    return {"A": a}, {"A": a[[1, 0, 3, 2, 6, 7, 4, 5, 12, 13, 14, 15, 8, 9, 10, 11]]}
