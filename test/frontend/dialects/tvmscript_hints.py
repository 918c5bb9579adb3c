# The annotations and arguments that tirc acts on.
# RUN: tirc-opt %s | FileCheck %s
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((64,), "int32")):
    T.func_attr({"tir.noalias": False})
    # CHECK: A: tensor(int32, [64], may_alias=True)
    t = T.launch_thread("threadIdx.x", 64)
    S = T.decl_buffer((64,), "int32", scope="shared", align=128)
    # CHECK: S = allocate(int32, [64], space="shared", alignment=128)
    for outer in T.serial(8, annotations={"pragma_auto_unroll_max_step": 16}):
        for inner in range(4):
            S[t] += inner
    # CHECK: for outer in range(8):
    # CHECK-NEXT: for inner in range(4, kind="unrolled"):
    for ahead in T.serial(8, annotations={"software_pipeline_stage": [0, 2], "unknown": 1}):
        S[t] = A[t]
    # CHECK: for ahead in range(8, stages=3):
