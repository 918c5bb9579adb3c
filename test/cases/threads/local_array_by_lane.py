# what: a small local array is read and written at indices known only at run time
import tilelang.language as T


@T.prim_func
def pick(A: T.Tensor((32, 4), T.float16), Out: T.Tensor((32, 2), T.float16)):
    with T.Kernel(1, threads=32):
        lane = T.get_thread_binding()
        held = T.alloc_local((4,), T.float16)
        T.copy(A[lane, :], held)
        held[lane % 4] += held[lane // 8]
        Out[lane, 0] = held[1]
        Out[lane, 1] = held[3]


def expect(np, rng):
    a = rng.integers(0, 99, (32, 4)).astype(np.float16)
    held, lane = a.copy(), np.arange(32)
    held[lane, lane % 4] += a[lane, lane // 8]
    return {"A": a}, {"Out": held[:, 1::2].copy()}
