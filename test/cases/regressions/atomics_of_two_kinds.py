# what: atomics that do not commute keep their order, though other threads do each
import tilelang.language as T


@T.prim_func
def clamp_sums(A: T.Tensor((256,), T.int32), B: T.Tensor((256,), T.int32)):
    with T.Kernel(1, threads=256):
        for i in T.Parallel(256):
            T.atomic_add(B[i], A[i])
        for i in T.Parallel(256):
            T.atomic_min(B[255 - i], 5)


def expect(np, rng):
    a, b = rng.integers(1, 9, (2, 256), dtype=np.int32)
    return {"A": a, "B": b}, {"B": np.minimum(a + b, 5)}
