# Wide loads put a column in more warps, whose partial sums then need more shared memory than there is.
# RUN: tirc check %s --arch sm_80 --limit max_shared_memory_per_block=1024 2>&1 | count 0
# RUN: tirc check %s --arch sm_80 --limit max_shared_memory_per_block=512 2>&1 | FileCheck %s
# RUN: not tirc check %s --arch sm_80 --limit max_shared_memory_per_block=256 2>&1 | FileCheck %s --check-prefix=NEVER
# CHECK: warning: this fits in the shared memory of sm_80 only as -O0 compiles it
# NEVER: error: the kernel needs 512 bytes of shared memory
import tilelang.language as T


@T.prim_func
def column_sums(A: T.Tensor((64, 64), T.float32), B: T.Tensor((64,), T.float32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_fragment((64, 64), T.float32)
        sums = T.alloc_fragment((64,), T.float32)
        T.copy(A, tile)
        T.reduce_sum(tile, sums, dim=0)
        T.copy(sums, B)
