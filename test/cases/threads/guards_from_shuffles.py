# what: values that shuffles make the same in all threads bound a loop, a `while` and a `break` around tile statements
import tilelang.language as T


@T.prim_func
def copy_rows(Counts: T.Tensor((32,), T.int32), A: T.Tensor((16, 100), T.int32), B: T.Tensor((2, 16, 100), T.int32)):
    with T.Kernel(1, threads=64):
        tile = T.alloc_shared((100,), T.int32)
        mine = Counts[T.get_lane_idx()]
        for row in T.serial(T.warp_reduce_max(mine)):
            T.copy(A[row, :], tile)
            T.cumsum(tile)
            T.copy(tile, B[0, row, :])
        next_row = T.alloc_var(T.int32)
        while next_row < 16:
            T.copy(A[next_row, :], B[1, next_row, :])
            if T.any_sync(mine * 2 == next_row):
                break
            next_row += T.shfl_sync(mine, 5)


def expect(np, rng):
    counts = np.full(32, 3, np.int32)
    counts[20] = 9
    a = rng.integers(0, 99, (16, 100), dtype=np.int32)
    b = np.zeros((2, 16, 100), np.int32)
    wanted = b.copy()
    wanted[0, :9], wanted[1, :7:3] = a[:9].cumsum(1), a[:7:3]
    return {"Counts": counts, "A": a, "B": b}, {"B": wanted}
