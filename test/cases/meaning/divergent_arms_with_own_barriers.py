# what: the author's barriers in two arms stand for each other, and those that the arms lack are added
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128,), "int32"), Same: T.Tensor((128,), "int32"), B: T.Tensor((3, 128), "int32")):
    with T.Kernel(1, threads=128):
        S = T.alloc_shared((128,), "int32")
        t = T.get_thread_binding()
        if t % 2 == 0:
            S[t] = A[t]
            T.sync_threads()
            odd = S[t + 1]
            S[t] = odd
            B[0, t] = S[126 - t]
        else:
            S[t] = -A[t]
            T.sync_threads()
            B[0, t] = S[t]
        if Same[t] == 1:
            for _ in range(2):
                T.sync_threads()
                S[t] = A[t]
                B[1, t] = S[127 - t]
        else:
            T.sync_threads()
            B[1, t] = 0
        if Same[t] == 1:
            S[t] = t
            B[2, t] = S[127 - t]
        else:
            T.sync_threads()


def expect(np, rng):
    a = rng.integers(1, 999, 128).astype(np.int32)
    first = -a
    first[0::2] = -a[1::2][::-1]
    return {"A": a, "Same": np.ones(128, np.int32)}, {"B": np.array([first, a[::-1], np.arange(128)[::-1]], np.int32)}
