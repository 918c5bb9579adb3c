# The source's 64 blocks would leave half of the GPU idle.
# RUN: tirc-opt %s --through plan-grid | FileCheck %s
# CHECK: with kernel(grid=[64, 2]
# CHECK-NEXT: a = allocate(float16, [128, 64], space="shared")
# CHECK: for k in range(64, stages=2):
# CHECK-NEXT: copy(A[by * 128:+128, k * 64:+64], a)
# CHECK: copy(total, C[by * 128:+128, bx * 64:+64])
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((256, 4096), T.float16), B: T.Tensor((4096, 4096), T.float16), C: T.Tensor((256, 4096), T.float16)):
    with T.Kernel(32, 2, threads=128) as (bx, by):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((64, 128), T.float16)
        total = T.alloc_fragment((128, 128), T.float32)
        T.clear(total)
        for k in T.Pipelined(64, num_stages=2):
            T.copy(A[by * 128, k * 64], a)
            T.copy(B[k * 64, bx * 128], b)
            T.gemm(a, b, total)
        T.copy(total, C[by * 128, bx * 128])
