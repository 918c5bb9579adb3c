# what: a tree reduction uses `continue` in place of `if`, with and without a barrier of its own
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128,), "int32"), B: T.Tensor((2, 128), "int32")):
    with T.Kernel(1, threads=128):
        S = T.alloc_shared((128,), "int32")
        t = T.get_thread_binding()
        S[t] = A[t]
        for step in T.serial(7):
            if t >= 64 >> step:
                continue
            S[t] = S[t] + S[t + (64 >> step)]
        B[0, t] = S[0]
        S[t] = A[t]
        for step in T.serial(7):
            T.sync_threads()
            if t >= 64 >> step:
                continue
            other = S[t + (64 >> step)]
            S[t] = S[t] + other
        B[1, t] = S[0]


def expect(np, rng):
    a = rng.integers(1, 999, 128).astype(np.int32)
    return {"A": a}, {"B": np.full((2, 128), a.sum(), np.int32)}
