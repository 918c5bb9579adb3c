# RUN: tirc-opt %s --entry careless --through check-first-values 2>&1 | FileCheck %s --implicit-check-not=warning
# RUN: tirc check %s --entry careful --arch sm_90a 2>&1 | count 0
# RUN: not tirc check %s --entry in_tensor_memory --arch sm_100a 2>&1 | FileCheck %s --check-prefix=TENSOR
import tilelang.language as T

Matrix = T.Tensor((128, 64), T.float16)
Result = T.Tensor((128, 128), T.float32)


@T.prim_func
def careless(A: Matrix, C: Result, n: T.int32):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), T.float16)
        total = T.alloc_fragment((128, 128), T.float32)
        peak = T.alloc_local((1,), T.float32)
        count = T.alloc_local((1,), T.float32)
        half_set = T.alloc_local((4,), T.float32)
        tx = T.get_thread_binding()
        T.copy(A, a)
        for k in T.serial(n):
            # CHECK: :[[@LINE+2]]:{{.*}} warning: 'total' is read before it is written, and starts at zero only under tirc
            # CHECK: note: it is allocated here
            T.gemm(a, a, total, transpose_B=True)
            # CHECK: :[[@LINE+1]]:{{.*}} warning: 'peak' is read
            higher = T.max(peak[0], C[tx, k])
            peak[0] = higher
            if C[tx, k] > 0:
                # CHECK: :[[@LINE+1]]:{{.*}} warning: 'count' is read
                count[0] += 1
        for i in T.serial(2):
            half_set[i] = peak[0] + count[0]
        T.copy(total, C)
        for i in T.serial(4):
            # CHECK: :[[@LINE+1]]:{{.*}} warning: 'half_set' is read
            C[tx, i] = half_set[i]


@T.prim_func
def careful(A: Matrix, C: Result, n: T.int32):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), T.float16)
        total = T.alloc_fragment((128, 128), T.float32)
        last = T.alloc_local((1,), T.float32)
        chosen = T.alloc_local((1,), T.float32)
        skipped = T.alloc_local((1,), T.float32)
        prefix = T.alloc_local((4,), T.float32)
        declared = T.alloc_var(T.float32)
        tx = T.get_thread_binding()
        T.copy(A, a)
        for k in T.serial(n):
            T.gemm(a, a, total, transpose_B=True, clear_accum=k == 0)
        for k in T.serial(n):
            if k > 0:
                declared += last[0]
            last[0] = C[tx, k]
            chosen[0] = T.if_then_else(k == 0, last[0], chosen[0] + 1)
            for _ in T.serial(k):
                declared += skipped[0]
            skipped[0] = chosen[0]
        prefix[0] = declared
        for i in T.serial(3):
            prefix[i + 1] = prefix[i] * 2
        T.copy(total, C)
        C[tx, 0] = prefix[3]


@T.prim_func
def in_tensor_memory(A: Matrix, C: Result):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), T.float16)
        total = T.alloc_tmem((128, 128), T.float32)
        T.copy(A, a)
        # TENSOR: :[[@LINE+1]]:{{.*}} error: 'total' is read before it is written, and tensor memory does not start at zero
        T.gemm(a, a, total, transpose_B=True)
        T.copy(total, C)
