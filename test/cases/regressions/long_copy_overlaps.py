# what: a copy too long to stage traps where its regions overlap
# fault: trap
import tilelang.language as T


@T.prim_func
def move(A: T.Tensor((600,), T.int32), length: T.int32):
    with T.Kernel(1, threads=1):
        T.copy(A[0:length], A[1 : length + 1])


def expect(np, rng):
    a = np.arange(600, dtype=np.int32)
    return {"A": a, "length": 500}, {"A": a}
