# A stage takes 8192 bytes, and the warps exchange 1024 bytes of column sums. The plan counts those before they exist.
# RUN: tirc check %s --arch sm_80 --report --limit max_shared_memory_per_block=25600 2>&1 | FileCheck %s -DBYTES=24576
# RUN: tirc check %s --arch sm_80 --report --limit max_shared_memory_per_block=25599 2>&1 | FileCheck %s -DBYTES=16384
# CHECK-NOT: warning
# CHECK: staged [[BYTES]] bytes
import tilelang.language as T


@T.prim_func
def column_sums(A: T.Tensor((512, 64), T.float32), B: T.Tensor((16, 64), T.float32)):
    with T.Kernel(1, threads=128):
        staged = T.alloc_shared((32, 64), T.float32)
        tile = T.alloc_fragment((32, 64), T.float32)
        sums = T.alloc_fragment((64,), T.float32)
        for step in T.Pipelined(16, num_stages=3):
            T.copy(A[step * 32, 0], staged)
            for i, j in T.Parallel(32, 64):
                tile[i, j] = staged[i, j] + staged[31 - i, 63 - j]
            T.reduce_sum(tile, sums, dim=0)
            T.copy(sums, B[step, :])
