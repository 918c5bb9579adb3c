# what: two roles that hand one table to a third by bare barriers alone, and pass them unevenly, are refused
# arch: sm_90a
# error: these branches trade values
import tilelang.language as T


@T.prim_func
def main(Trips: T.Tensor((2,), "int32"), Out: T.Tensor((128,), "int32")):
    with T.Kernel(1, threads=384):
        t = T.get_thread_binding()
        table = T.alloc_shared((256,), "int32")
        done = T.alloc_barrier(arrive_count=128)
        if t < 128:
            table[t] = t
            for _ in T.serial(Trips[0]):
                T.sync_threads()
            T.barrier_wait(done, 0)
        elif t < 256:
            table[t] = -t
            for _ in T.serial(Trips[0]):
                T.sync_threads()
        else:
            for _ in T.serial(Trips[1]):
                T.sync_threads()
            Out[t - 256] = table[(t - 256) * 2]
            T.barrier_arrive(done)
