# what: no barrier can be added among threads that wait for others by hand
# error: wait for each other by hand
import tilelang.language as T


@T.prim_func
def main(B: T.Tensor((128,), "int32")):
    with T.Kernel(1, threads=128):
        S = T.alloc_shared((128,), "int32")
        ready = T.alloc_barrier(64)
        t = T.get_thread_binding()
        if t % 2 == 0:  # <- here
            T.mbarrier_wait_parity(ready, 0)
            S[t] = t
            B[t] = S[126 - t]
        else:
            T.mbarrier_arrive(ready)
