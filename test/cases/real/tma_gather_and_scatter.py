# what: T.tma_gather4 fetches four chosen rows, and T.tma_scatter4 sends them to four others.
# arch: sm_90a sm_100a
import tilelang.language as T

Matrix = T.Tensor((16, 128), T.float16)


@T.prim_func
def main(X: Matrix, Rows: T.Tensor((4,), T.int32), Y: Matrix):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((4, 64), T.float16)
        landed = T.alloc_barrier(1)
        if T.shuffle_elect(128):
            T.mbarrier_expect_tx(landed, T.tma_gather4_bytes(64, T.float16))
            T.tma_gather4(X, tile, 64, [Rows[0], Rows[1], Rows[2], Rows[3]], barrier=landed)
            T.barrier_arrive(landed)
        T.mbarrier_wait_parity(landed, 0)
        if T.shuffle_elect(128):
            T.tma_scatter4(tile, Y, 0, [3, 2, 9, 0])
            T.tma_store_arrive()
        T.tma_store_wait(0, read=False)


def expect(np, rng):
    x, rows = rng.standard_normal((16, 128)).astype(np.float16), np.array([5, 15, 1, 5], np.int32)
    y = np.zeros_like(x)
    y[[3, 2, 9, 0], :64] = x[rows, 64:]
    return {"X": x, "Rows": rows, "Y": np.zeros_like(x)}, {"Y": y}
