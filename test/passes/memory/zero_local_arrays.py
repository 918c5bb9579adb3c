# Only an array in the stack frame that may be read before it is written gets stores of zero.
# RUN: tirc-opt %s --arch sm_80 --through zero-local-arrays 2>/dev/null | FileCheck %s
import tilelang.language as T


@T.prim_func
def gather(X: T.Tensor((2048,), T.int32), Y: T.Tensor((5,), T.int32), n: T.int32):
    with T.Kernel(1, threads=1):
        # CHECK: filled = allocate
        # CHECK-NEXT: either = allocate
        filled = T.alloc_local((64, 32), T.int32)
        # CHECK-NEXT: scratch = allocate
        either = T.alloc_local((2048,), T.int32)
        # CHECK-NEXT: partial = allocate
        scratch = T.alloc_local((2048,), T.int32)
        # CHECK-NEXT: for {{.*}} in range(2048):
        # CHECK-NEXT: partial{{.*}} = uint32(0)
        partial = T.alloc_local((2048,), T.int32)
        # CHECK-NEXT: stopped = allocate
        # CHECK-NEXT: for {{.*}} in range(2048):
        stopped = T.alloc_local((2048,), T.int32)
        for i, j in T.grid(64, 32):
            filled[i, j] = X[i * 32 + j]
        for i in T.serial(n):
            scratch[i] = X[i]
            Y[0] += scratch[i]
        for i in T.serial(2048):
            if X[i] > 0:
                either[i] = X[0]
                partial[i] = X[1]
            else:
                either[i] = 1
        for i in T.serial(2048):
            stopped[i] = X[i]
            if X[i] == 0:
                break
        Y[1] = filled[n, n]
        Y[2] = either[n]
        Y[3] = partial[n]
        Y[4] = stopped[n]
