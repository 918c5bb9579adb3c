# ptxas may use every register only where shared memory already keeps more blocks out.
# RUN: tirc %s --arch sm_90a -D words=12288 --emit ptx -o - | FileCheck %s --check-prefix FREE
# RUN: tirc %s --arch sm_90a -D words=1024 --emit ptx -o - | FileCheck %s --implicit-check-not minnctapersm
# FREE: .minnctapersm 1
# CHECK: .maxntid 64
from tvm.script import tir as T


def reverse(words):
    @T.prim_func
    def main(A: T.Buffer((64,), "int32")):
        t = T.launch_thread("threadIdx.x", 64)
        S = T.decl_buffer((words,), "int32", scope="shared")
        S[t] = A[t]
        A[t] = S[63 - t]

    return main
