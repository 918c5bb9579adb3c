# what: a role keeps its bare barriers to itself if it starts from what another leaves, or passes more of them
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64,), "int32"), B: T.Tensor((3, 64), "int32"), n: T.int32):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        first = T.alloc_shared((64,), "int32")
        second = T.alloc_shared((64,), "int32")
        third = T.alloc_shared((64,), "int32")
        if t < 64:
            first[t] = A[t]
            T.sync_threads()
            second[t] = first[63 - t]
        if t >= 64:
            third[t - 64] = second[t - 64] + 1
            T.sync_threads()
            B[0, t - 64] = third[127 - t]
        T.sync_threads()
        step = T.alloc_var("int32")
        if t < 64:
            while step < n:
                B[1, t] += first[63 - t]
                T.sync_threads()
                step += 1
        else:
            while step < n:
                B[2, t - 64] += third[127 - t]
                T.sync_threads()
                step += 2


def expect(np, rng):
    a = np.arange(64, dtype=np.int32)
    return {"A": a, "B": np.zeros((3, 64), np.int32), "n": 4}, {"B": np.stack([a + 1, 4 * a[::-1], 2 * (a + 1)])}
