# what: `x = x + i` in a serial loop is carried where only the code after the loop reads it.
import tilelang.language as T


@T.prim_func
def total(A: T.Tensor((2,), "int32"), B: T.Tensor((2,), "int32"), n: T.int32):
    with T.Kernel(2, threads=32) as block:
        x = A[block]
        for i in T.serial(n):
            x = x + i
        B[block] = x


def expect(np, rng):
    return {"A": np.int32([1, 2]), "n": 5}, {"B": np.int32([11, 12])}
