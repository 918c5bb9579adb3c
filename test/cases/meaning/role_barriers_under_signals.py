# what: bare barriers of unknown count stay each role's own where an mbarrier orders what the roles trade
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(Counts: T.Tensor((2,), "int32"), Out: T.Tensor((8, 32), "int32")):
    with T.Kernel(1, threads=64):
        thread = T.get_thread_binding()
        slots = T.alloc_shared((8, 32), "int32")
        filled = T.alloc_barrier(1)
        if thread < 32:
            for step in T.serial(Counts[0]):
                slots[step, thread] = step + thread
                T.sync_threads()
            if thread == 0:
                T.barrier_arrive(filled)
        else:
            T.barrier_wait(filled, 0)
            for step in T.serial(Counts[1]):
                T.sync_threads()
                Out[step, thread - 32] = slots[step, thread - 32]


def expect(np, rng):
    out = np.zeros((8, 32), np.int32)
    want = out.copy()
    want[:3] = np.arange(3)[:, None] + np.arange(32)
    return {"Counts": np.array([5, 3], np.int32), "Out": out}, {"Out": want}
