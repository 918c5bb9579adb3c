# what: threads trade through shared memory inside a loop that some of them run once more than others
import tilelang.language as T

N = T.dynamic("n")


@T.prim_func
def swap(A: T.Tensor((N,), T.int32), B: T.Tensor((N,), T.int32)):
    with T.Kernel(1, threads=128):
        s = T.alloc_shared((128,), T.int32)
        thread = T.get_thread_binding()
        for i in T.serial(thread, N, 128):
            s[thread] = A[i]
            B[i] = s[thread ^ 32]


def expect(np, rng):
    a = rng.integers(0, 999, 448, dtype=np.int32)
    return {"A": a}, {"B": a[np.arange(448) ^ 32]}
