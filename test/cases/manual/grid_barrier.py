# what: blocks read what all the others wrote before each of several grid barriers
import tilelang.language as T


@T.prim_func
def rotate(A: T.Tensor((6, 64), T.int32), B: T.Tensor((6, 64), T.int32)):
    with T.Kernel(3, 2, threads=64) as (bx, by):
        row = by * 3 + bx
        held = T.alloc_fragment((64,), T.int32)
        T.copy(A[row, :], B[row, :])
        for _ in T.serial(3):
            T.sync_grid()
            for j in T.Parallel(64):
                held[j] = B[(row + 1) % 6, 63 - j] + B[row, j]
            T.sync_grid()
            T.copy(held, B[row, :])


def expect(np, rng):
    b = a = rng.integers(-99, 99, (6, 64), dtype=np.int32)
    for _ in range(3):
        b = np.roll(b, -1, axis=0)[:, ::-1] + b
    return {"A": a}, {"B": b}
