# The author's TMA load, election and wgmma, after each pass that they need.
# RUN: tirc-opt %s --through elect-threads | FileCheck %s --check-prefix ELECT
# ELECT: if tx % 128 == 0:
# ELECT-NEXT: mbarrier_arrive(

# RUN: tirc-opt %s --through issue-asynchronous-work | FileCheck %s --check-prefix ISSUE
# ISSUE: sync_threads()
# ISSUE-NEXT: with thread_set(0, 1):
# ISSUE-NEXT: mbarrier_expect_tx(address(full[0]), 16384)
# ISSUE-NEXT: copy(A, a, op="tma_copy", barrier=address(full[0]))

# RUN: tirc-opt %s --through tie-accumulators | FileCheck %s --check-prefix TIE
# TIE: op="wgmma_gemm"
# TIE-NEXT: wgmma_wait(0, address(c[0, 0]))
import tilelang.language as T

Tile = T.Tensor((128, 64), T.float16)


@T.prim_func
def on_hopper(A: Tile, C: T.Tensor((128, 128), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), T.float16)
        c = T.alloc_fragment((128, 128), T.float32)
        full = T.alloc_barrier(1)
        T.tma_copy(A, a, barrier=full)
        if T.shuffle_elect(128):
            T.barrier_arrive(full)
        T.barrier_wait(full, 0)
        T.wgmma_gemm(a, a, c, transpose_B=True, clear_accum=True)
        T.wait_wgmma(0)
        T.copy(c, C)
