# A fence stands between ordinary reads and the arrival or barrier that lets TMA, or a reply, overwrite them.
# RUN: tirc %s --entry ring --arch sm_90a --print-after insert-barriers --emit ptx -o /dev/null 2>&1 | FileCheck %s
# RUN: tirc %s --entry reply --arch sm_100a --print-after insert-barriers --emit ptx -o /dev/null 2>&1 \
# RUN:   | FileCheck %s --check-prefix=REPLY
import tilelang.language as T


# CHECK: Out[{{.*}}] = stage[
# CHECK-NEXT: fence_proxy_async()
# CHECK-NEXT: sync_warp()
# CHECK-NOT: fence_proxy_async()
# CHECK: mbarrier_arrive(
@T.prim_func
def ring(X: T.Tensor((8, 128), T.float32), Out: T.Tensor((8, 128), T.float32)):
    with T.Kernel(1, threads=160):
        stage = T.alloc_shared((128,), T.float32)
        full = T.alloc_barrier(32)
        empty = T.alloc_barrier(4)
        t = T.get_thread_binding()
        if t < 128:
            for k in T.serial(8):
                T.mbarrier_wait_parity(full, k % 2)
                Out[k, t] = stage[t]
                T.sync_warp()
                if t % 32 == 0:
                    T.mbarrier_arrive(empty)
        else:
            for k in T.serial(8):
                T.mbarrier_wait_parity(empty, (k + 1) % 2)
                T.tma_copy(X[k, :], stage, barrier=full)
                T.mbarrier_arrive(full)


# REPLY: for
# REPLY: fence_proxy_async()
# REPLY-NEXT: named_barrier(0, 128)
# REPLY: clc_try_cancel(
# REPLY: clc_is_canceled(
@T.prim_func
def reply(Out: T.Tensor((2, 128), T.int32)):
    with T.Kernel(1, threads=128):
        answer = T.alloc_shared((4,), T.uint32)
        answered = T.alloc_barrier(1)
        t = T.get_thread_binding()
        for k in T.serial(2):
            if t == 0:
                T.mbarrier_arrive_expect_tx(answered, 16)
                T.clc_try_cancel(answer, answered)
            T.mbarrier_wait_parity(answered, k)
            Out[k, t] = T.clc_is_canceled(answer)
