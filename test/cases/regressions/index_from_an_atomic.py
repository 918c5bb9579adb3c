# what: a bounds guard does not repeat the atomic that gives its index
import tilelang.language as T


@T.prim_func
def append(Count: T.Tensor((2,), T.int32), Marks: T.Tensor((40,), T.int32), Sum: T.Tensor((1,), T.int32)):
    with T.Kernel(1, threads=32):
        Marks[T.atomic_add(Count[0], 1, return_prev=True)] += 1
        T.sync_threads()
        T.atomic_add(Sum[0], Marks[T.atomic_add(Count[1], 1, return_prev=True)])


def expect(np, rng):
    given = {"Count": np.zeros(2, np.int32), "Marks": np.zeros(40, np.int32), "Sum": np.zeros(1, np.int32)}
    marks = (np.arange(40) < 32).astype(np.int32)
    return given, {"Count": np.int32([32, 32]), "Marks": marks, "Sum": np.int32([32])}
