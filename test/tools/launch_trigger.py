# A call's last kernel lets the stream's next one start early only if it is asked to.
# RUN: tirc %s --emit ptx | FileCheck %s --check-prefixes=CHECK,LATE
# RUN: tirc %s --emit ptx --early-launch-trigger | FileCheck %s --check-prefixes=CHECK,EARLY
import tilelang.language as T


@T.prim_func
def twice(A: T.Tensor((128,), "float32"), B: T.Tensor((128,), "float32"), C: T.Tensor((128,), "float32")):
    # CHECK: .entry twice_kernel0
    # CHECK: griddepcontrol.wait
    # CHECK: griddepcontrol.launch_dependents
    with T.Kernel(1, threads=128):
        T.copy(A, B)
    # CHECK: .entry twice_kernel1
    # CHECK: griddepcontrol.wait
    # LATE-NOT: griddepcontrol.launch_dependents
    # EARLY: griddepcontrol.launch_dependents
    with T.Kernel(1, threads=128):
        T.copy(B, C)
