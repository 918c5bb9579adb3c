# what: roles with mbarriers that also trade a buffer across bare barriers of unknown count must number them
# arch: sm_90a
# error: may not reach T.sync_threads() equally often
import tilelang.language as T


@T.prim_func
def main(Counts: T.Tensor((2,), "int32"), Out: T.Tensor((8, 32), "int32")):
    with T.Kernel(1, threads=64):
        thread = T.get_thread_binding()
        slots = T.alloc_shared((8, 32), "int32")
        done = T.alloc_barrier(32)
        if thread < 32:  # <- here
            for step in T.serial(Counts[0]):
                slots[step, thread] = step
                T.sync_threads()
                T.barrier_arrive(done)
        else:
            for step in T.serial(Counts[1]):
                T.sync_threads()
                Out[step, thread - 32] = slots[step, thread - 32]
                T.barrier_wait(done, step % 2)
