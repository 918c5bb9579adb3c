# RUN: tirc %s --arch sm_80 --emit ptx -o - | FileCheck %s
# The inner extents are constants only once the outer loop is unrolled. The array must stay in registers.
# CHECK-NOT: .local
# CHECK-COUNT-32: sub.s32
# CHECK-NOT: .local
import tilelang.language as T


@T.prim_func
def butterfly(X: T.Tensor((32, 16), "int32")):
    with T.Kernel(1, threads=32):
        lane = T.get_thread_binding()
        x = T.alloc_local((16,), "int32")
        for i in T.vectorized(16):
            x[i] = X[lane, i]
        for level in T.serial(4):
            half = 1 << level
            for group in T.serial(8 // half):
                for k in T.serial(half):
                    low = group * 2 * half + k
                    a, b = x[low], x[low + half]
                    x[low] = a ^ b
                    x[low + half] = a - b
        for i in T.vectorized(16):
            X[lane, i] = x[i]
