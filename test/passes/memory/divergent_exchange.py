# No barrier can stand in a loop whose trip count is a thread's own, so an exchange there is reported.
# RUN: tirc check %s --entry exchange --arch sm_80 2>&1 | FileCheck %s
# RUN: tirc check %s --entry private --arch sm_80 2>&1 | FileCheck %s --allow-empty --check-prefix=QUIET
# QUIET-NOT: warning
import tilelang.language as T


@T.prim_func
def exchange(Counts: T.Tensor((64,), T.int32), Out: T.Tensor((64,), T.int32)):
    with T.Kernel(1, threads=64):
        s = T.alloc_shared((64,), T.int32)
        thread = T.get_thread_binding()
        # CHECK: :[[@LINE+1]]:{{.*}} warning: threads may part here, so no barrier orders their accesses to 's'
        for i in range(Counts[thread]):
            s[thread] = i
            Out[thread] += s[63 - thread]


@T.prim_func
def private(Counts: T.Tensor((64,), T.int32), Out: T.Tensor((64,), T.int32)):
    with T.Kernel(1, threads=64):
        s = T.alloc_shared((64, 16), T.int32)
        thread = T.get_thread_binding()
        s[thread, 0] = 1
        for i in range(Counts[thread]):
            s[thread, i + 1] = s[thread, i] * 2
        Out[thread] = s[thread, Counts[thread]]
