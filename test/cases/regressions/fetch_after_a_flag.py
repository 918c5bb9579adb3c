# what: a pipelined loop waits for another block's flag before each copy, so the copy cannot run ahead
import tilelang.language as T


@T.prim_func
def relay(A: T.Tensor((4, 128), T.float32), Passed: T.Tensor((4, 128), T.float32), Ready: T.Tensor((4,), T.int32),
          Out: T.Tensor((4, 128), T.float32)):
    with T.Kernel(2, threads=128) as block:
        s = T.alloc_shared((128,), T.float32)
        if block == 0:
            for k in range(4):
                T.copy(A[k, :], Passed[k, :])
                T.sync_threads()
                if T.get_thread_binding() == 0:
                    T.atomic_store(Ready[k], 1, memory_order="release")
        else:
            for k in T.Pipelined(4, num_stages=3):
                seen = T.alloc_var(T.int32)
                while seen == 0:
                    seen = T.atomic_load(Ready[k], memory_order="acquire")
                T.copy(Passed[k, :], s)
                T.copy(s, Out[k, :])


def expect(np, rng):
    a = rng.integers(1, 99, (4, 128)).astype(np.float32)
    return {"A": a, "Passed": np.zeros_like(a), "Ready": np.zeros(4, np.int32)}, {"Out": a}
