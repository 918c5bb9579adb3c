# what: a kernel that may start early waits for the one before it
# arch: sm_90a
# rejects: sm_89
# error: pdl_sync
# error: pdl_trigger
import tilelang.language as T


@T.prim_func
def twice(A: T.Tensor((256,), T.int32), B: T.Tensor((256,), T.int32), C: T.Tensor((256,), T.int32)):
    with T.Kernel(2, threads=128) as bx:
        T.pdl_trigger()  # <- here
        for i in T.Parallel(128):
            B[bx * 128 + i] = A[bx * 128 + i] + 1
    with T.Kernel(2, threads=128) as bx:
        T.pdl_sync()  # <- here
        for i in T.Parallel(128):
            C[bx * 128 + i] = B[255 - bx * 128 - i] * 2


def expect(np, rng):
    a = rng.integers(0, 99, 256, dtype=np.int32)
    return {"A": a}, {"B": a + 1, "C": 2 * (a[::-1] + 1)}
