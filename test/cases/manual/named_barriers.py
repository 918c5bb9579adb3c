# what: one warp hands a row to another through a numbered barrier while a third goes its own way
import tilelang.language as T


@T.prim_func
def hand_over(A: T.Tensor((32,), T.int32), B: T.Tensor((2, 32), T.int32)):
    with T.Kernel(1, threads=96):
        row = T.alloc_shared((32,), T.int32)
        tx = T.get_thread_binding()
        if tx < 32:
            row[tx] = A[tx]
            T.named_barrier_arrive(15, 64)
        elif tx < 64:
            T.sync_threads(15, 64)
            B[0, tx - 32] = row[63 - tx]
        else:
            B[1, tx - 64] = A[tx - 64]


def expect(np, rng):
    a = rng.integers(0, 99, 32, dtype=np.int32)
    return {"A": a}, {"B": np.stack([a[::-1], a])}
