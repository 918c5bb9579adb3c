# what: a copy too long to stage runs where its regions turn out to be apart, or the same
import tilelang.language as T


@T.prim_func
def move(A: T.Tensor((3, T.dynamic("n")), T.int32), source: T.int32, destination: T.int32):
    with T.Kernel(1, threads=64):
        T.copy(A[source, :], A[destination, :])
        T.copy(A[source, :], A[destination - 2, :])


def expect(np, rng):
    a = rng.integers(0, 999, (3, 500), dtype=np.int32)
    return {"A": a, "source": 0, "destination": 2}, {"A": a[[0, 1, 0]]}
