# what: A long box moves to a view with shorter rows, so that its first elements rise and its last ones fall.
import tilelang.language as T


@T.prim_func
def repack(A: T.Tensor((80, 100), "int32")):
    with T.Kernel(1, threads=32):
        T.copy(A[0:70, 0:64], T.reshape(A, (100, 80))[9:79, 3:67])


def expect(np, rng):
    a = np.arange(8000, dtype=np.int32).reshape(80, 100)
    moved = a.copy().reshape(100, 80)
    moved[9:79, 3:67] = a[:70, :64]
    return {"A": a}, {"A": moved.reshape(80, 100)}
