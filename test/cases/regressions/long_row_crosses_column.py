# what: a copy from a row to a column that is too long for registers traps where they cross
# fault: trap
import tilelang.language as T


@T.prim_func
def turn(A: T.Tensor((200, 200), T.int32), length: T.int32):
    with T.Kernel(1, threads=1):
        T.copy(A[1, 0:length], A[0:length, 5])


def expect(np, rng):
    return {"A": np.zeros((200, 200), np.int32), "length": 150}, {"A": None}
