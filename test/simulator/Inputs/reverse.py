import tilelang.language as T


@T.prim_func
def reverse(A: T.Tensor((64,), T.int32), Shift: T.Tensor((1,), T.int32), B: T.Tensor((64,), T.int32)):
    with T.Kernel(1, threads=64):
        staged = T.alloc_shared((64,), T.int32)
        tx = T.get_thread_binding()
        staged[tx] = A[tx]
        T.sync_threads()
        B[tx] = staged[63 - tx + Shift[0]]
