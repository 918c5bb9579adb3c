# what: roles that trade values, under trip counts that may differ, must number their barriers
# error: may not reach T.sync_threads() equally often
import tilelang.language as T


@T.prim_func
def main(Counts: T.Tensor((2,), "int32"), Out: T.Tensor((8, 32), "int32")):
    with T.Kernel(1, threads=64):
        thread = T.get_thread_binding()
        slots = T.alloc_shared((8, 32), "int32")
        if thread < 32:  # <- here
            for step in T.serial(Counts[0]):
                slots[step, thread] = step
                T.sync_threads()
        else:
            for step in T.serial(Counts[1]):
                T.sync_threads()
                Out[step, thread - 32] = slots[step, thread - 32]
