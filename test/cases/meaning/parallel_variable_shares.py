# what: a variable may hold a thread's share that the threads then combine, or the state of its one iteration
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((8, 128), "int32"), Total: T.Tensor((2,), "int32"), Columns: T.Tensor((128,), "int32")):
    with T.Kernel(1, threads=128):
        share = T.alloc_var("int32")
        column = T.alloc_var("int32")
        for i, j in T.Parallel(8, 128):
            share += A[i, j]
        T.atomic_add(Total[0], share)
        of_warp = T.warp_reduce_sum(share)
        if T.get_lane_idx() == 0:
            T.atomic_add(Total[1], of_warp)
        for i in T.serial(8):
            for j in T.Parallel(128):
                column += A[i, j]
        for j in T.Parallel(128):
            Columns[j] = column


def expect(np, rng):
    a = rng.integers(1, 99, (8, 128)).astype(np.int32)
    outputs = {"Total": np.full(2, a.sum(), np.int32), "Columns": a.sum(0, dtype=np.int32)}
    return {"A": a, "Total": np.zeros(2, np.int32)}, outputs
