# what: a split loop under a loaded condition ends, though a producer and the cluster's barrier both wait
# arch: sm_80 sm_90a
# args: --keep-tiles
import tilelang.language as T


@T.prim_func
def main(Used: T.Tensor((2,), "int32"), A: T.Tensor((16, 4096), "int8"), B: T.Tensor((32, 4096), "int8"),
         Sums: T.Tensor((32, 16), "int32"), Copy: T.Tensor((32, 16), "int32")):
    with T.Kernel(2, threads=256) as block:
        a, b = T.alloc_shared((16, 32), "int8"), T.alloc_shared((16, 32), "int8")
        sums = T.alloc_fragment((16, 16), "int32")
        if Used[block] > 0:
            T.clear(sums)
            for k in T.Pipelined(128, num_stages=1):
                T.copy(A[0, k * 32], a)
                T.copy(B[block * 16, k * 32], b)
                T.gemm(a, b, sums, transpose_B=True)
                T.sync_threads()
            T.atomic_add(Sums[block * 16:block * 16 + 16, :], sums)
            T.copy(sums, Copy[block * 16, 0])


def expect(np, rng):
    a, b = (rng.integers(-3, 4, (rows, 4096)).astype(np.int8) for rows in (16, 32))
    sums = np.zeros((32, 16), np.int32)
    sums[:16] = a.astype(np.int32) @ b[:16].T
    return ({"Used": np.array([1, 0], np.int32), "A": a, "B": b, "Sums": 0 * sums, "Copy": 0 * sums},
            {"Sums": sums, "Copy": sums})
