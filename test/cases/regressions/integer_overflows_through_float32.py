# what: an integer that is too large for float16 becomes infinite, also by way of float32
import tilelang.language as T


@T.prim_func
def convert(A: T.Tensor((64,), T.int32), B: T.Tensor((64,), T.float32), C: T.Tensor((64,), T.int32)):
    with T.Kernel(1, threads=64):
        for i in T.Parallel(64):
            half = T.cast(T.cast((A[i] & 7) << 16, T.float32), T.float16)
            B[i] = T.cast(half, T.float32)
            C[i] = T.cast(T.min(T.cast(half, T.float32), 9.0), T.int32)


def expect(np, rng):
    a = rng.integers(0, 8, 64, dtype=np.int32)
    return {"A": a}, {"B": np.where(a, np.inf, 0).astype(np.float32), "C": np.int32(9) * (a > 0)}
