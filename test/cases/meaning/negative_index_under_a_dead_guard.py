# what: An index written as a negative wraps; one that a guard keeps from being negative is no error with one tile.
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((8,), T.int32), B: T.Tensor((5, 4), T.int32)):
    with T.Kernel(1, threads=32) as block:
        for i in T.Parallel(4):
            back = -i - 1
            B[0, i] = A[back]
            B[1, i] = A[-(2 * i + 1)]
            B[2, i] = T.if_then_else(block > 0, A[block - 1], 9)
            B[3, i] = A[i - 1]
            B[4, i] = A[block - 1] if block >= 1 and i > 0 else A[~i]
            if block != 0:
                B[4, i] = A[block * 4 - 4 + i]


def expect(np, rng):
    a = np.arange(10, 18, dtype=np.int32)
    return {"A": a}, {"B": np.array([a[:3:-1], a[::-2], [9] * 4, [0, *a[:3]], a[:3:-1]], np.int32)}
