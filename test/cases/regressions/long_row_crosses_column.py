# what: a copy from a row to a column that is too long for registers reads the element where they cross first
import tilelang.language as T


@T.prim_func
def turn(A: T.Tensor((200, 200), T.int32), length: T.int32):
    with T.Kernel(1, threads=1):
        T.copy(A[1, 0:length], A[0:length, 5])


def expect(np, rng):
    before = np.arange(200 * 200, dtype=np.int32).reshape(200, 200)
    after = before.copy()
    after[:150, 5] = before[1, :150]
    return {"A": before, "length": 150}, {"A": after}
