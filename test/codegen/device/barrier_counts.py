# A barrier that some threads only arrive at needs its count from all; a GPU faults where the two forms meet.
# RUN: tirc %s --emit ptx | FileCheck %s
# CHECK-DAG: bar.arrive 10, 64;
# CHECK-DAG: bar.sync 10, 64;
# CHECK-DAG: bar.sync 11;
import tilelang.language as T


@T.prim_func
def hand_over(A: T.Tensor((64,), "int32")):
    with T.Kernel(1, threads=64):
        tx = T.get_thread_binding()
        if tx < 32:
            A[tx] = 1
            T.named_barrier_arrive(10, 64)
        else:
            T.sync_threads(10, 64)
            A[tx] = A[tx - 32]
        T.sync_threads(11, 64)
