# what: two `if`s take turns through a buffer, though it was cleared before them
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64,), "int32"), B: T.Tensor((64,), "int32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        first = T.alloc_shared((64,), "int32")
        handed = T.alloc_shared((64,), "int32")
        last = T.alloc_shared((64,), "int32")
        T.clear(handed)
        if t < 64:
            first[t] = A[t]
            T.sync_threads()
            handed[t] = first[63 - t]
        if t >= 64:
            last[t - 64] = handed[t - 64] + 1
            T.sync_threads()
            B[t - 64] = last[127 - t]


def expect(np, rng):
    a = np.arange(64, dtype=np.int32)
    return {"A": a}, {"B": a + 1}
