# what: A generator expression reads each element when it is asked for, even after its macro has returned.
import tilelang.language as T


@T.macro
def successors(A):
    return (A[k] + 1 for k in (0, 1))


@T.prim_func
def late(A: T.Tensor((4,), "int32"), B: T.Tensor((2,), "int32")):
    with T.Kernel(1, threads=1):
        pair = (A[k] if A[k] > 0 else 0 for k in (0, 1))
        later = successors(A)
        A[0] = 9
        B[0] = sum(pair)
        for k, value in enumerate(A[k] for k in (0, 1, 2)):
            A[k + 1] = value + 1
        B[1] = sum(later)


def expect(np, rng):
    return {"A": np.int32([1, 2, 3, 4])}, {"A": np.int32([9, 10, 11, 12]), "B": np.int32([11, 21])}
