# what: a producer gathers rows by cp.async, with zeros for a row out of range, for the consumer's product
import tilelang.language as T


@T.prim_func
def gram(A: T.Tensor((50, 32), T.float16), Rows: T.Tensor((64,), T.int32), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=256):
        tile = T.alloc_shared((64, 32), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        full = T.alloc_barrier(128)
        tx = T.get_thread_binding()
        if tx < 128:
            T.barrier_wait(full, 0)
            T.gemm(tile, tile, total, transpose_B=True, clear_accum=True)
            T.copy(total, C)
        else:
            for part in T.serial(2):
                row, column = part * 32 + (tx - 128) // 4, tx % 4 * 8
                T.ptx_cp_async(T.access_ptr(tile[row, column], "w", 8), T.access_ptr(A[Rows[row], column], "r", 8), 8)
            T.cp_async_barrier_noinc(full)


def expect(np, rng):
    a = rng.integers(-4, 5, (50, 32)).astype(np.float32)
    rows = rng.integers(-5, 55, 64, dtype=np.int32)
    gathered = np.where(((rows >= 0) & (rows < 50))[:, None], a[rows % 50], np.float32(0))
    return {"A": a.astype(np.float16), "Rows": rows}, {"C": gathered @ gathered.T}
