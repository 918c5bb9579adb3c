# what: roles meet at their bare barriers if they pass equally many, though one peels its loop and the other waits later
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((8, 64), "int32"), Sums: T.Tensor((64,), "int32"), n: T.int32):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        rows = T.alloc_shared((8, 64), "int32")
        total = T.alloc_var("int32")
        done = T.alloc_barrier(64)
        if t < 64:
            for i in T.serial(n):
                rows[i, t] = A[i, t]
                T.sync_threads()
            T.barrier_wait(done, 0)
        else:
            if n > 0:
                T.sync_threads()
                total += rows[0, 127 - t]
            for i in T.serial(1, n):
                T.sync_threads()
                total += rows[i, 127 - t]
            Sums[t - 64] = total
            T.barrier_arrive(done)


def expect(np, rng):
    a = rng.integers(-9, 9, (8, 64)).astype(np.int32)
    return {"A": a, "n": 5}, {"Sums": a[:5].sum(0, dtype=np.int32)[::-1]}
