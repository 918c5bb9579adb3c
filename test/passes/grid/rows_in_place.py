# RUN: tirc %s --arch sm_90a -o %t.o && FileCheck %s < %t.h
# RUN: tirc check %s --arch sm_90a --report | FileCheck %s --check-prefix=PLAN
# In place, a block with fewer rows would read a first row that another has overwritten.
# CHECK: Y {{.*}} may be X
# PLAN: kernel
# PLAN-NOT: rows:
import tilelang.language as T


@T.prim_func
def differences(X: T.Tensor((64, 1024), "float32"), Y: T.Tensor((64, 1024), "float32")):
    with T.Kernel(4, threads=128) as b:
        x = T.alloc_fragment((16, 1024), "float32")
        first = T.alloc_shared((1024,), "float32")
        T.copy(X[b * 16, :], first)
        T.copy(X[b * 16:b * 16 + 16, :], x)
        for i, j in T.Parallel(16, 1024):
            x[i, j] -= first[j]
        T.copy(x, Y[b * 16:b * 16 + 16, :])
