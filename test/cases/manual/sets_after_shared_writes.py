# what: the barrier that one of two talking warpgroups needs stands before both, and each keeps its own loop counter
import tilelang.language as T


@T.prim_func
def relay(A: T.Tensor((3, 128), T.int32), B: T.Tensor((3, 128), T.int32)):
    with T.Kernel(1, threads=256):
        offsets = T.alloc_shared((128,), T.int32)
        tile = T.alloc_shared((3, 128), T.int32)
        T.create_list_of_mbarrier(128, 128, 128)
        row = T.alloc_var(T.int32)
        T.copy(A[0, :], offsets)
        if T.get_thread_binding() < 128:
            while row < 3:
                T.mbarrier_wait_parity(T.get_mbarrier(row), 0)
                T.copy(tile[row, :], B[row, :])
                row += 1
        else:
            while row < 3:
                for i in T.Parallel(128):
                    tile[row, i] = A[row, i] + offsets[127 - i]
                T.mbarrier_arrive(row)
                row += 1


def expect(np, rng):
    a = rng.integers(0, 99, (3, 128), dtype=np.int32)
    return {"A": a}, {"B": a + a[0, ::-1]}
