# ptxas may use every register only where shared memory or the grid already keeps more blocks out.
# RUN: tirc-opt %s -D words=12288 --through allow-registers | grep -q min_blocks_per_sm=1
# RUN: tirc %s --arch sm_90a -D words=12288 --emit ptx -o - | FileCheck %s --check-prefix FREE
# RUN: tirc %s --arch sm_90a -D words=1024 --emit ptx -o - | FileCheck %s --implicit-check-not minnctapersm
# RUN: tirc %s --arch sm_90a -D words=1024 -D blocks=264 --emit ptx -o - | FileCheck %s --check-prefix FREE
# FREE: .minnctapersm 1
# CHECK: .maxntid 64
from tvm.script import tir as T


def reverse(words, blocks=4096):
    @T.prim_func
    def main(A: T.Buffer((blocks, 64), "int32")):
        b = T.launch_thread("blockIdx.x", blocks)
        t = T.launch_thread("threadIdx.x", 64)
        S = T.decl_buffer((words,), "int32", scope="shared")
        S[t] = A[b, t]
        A[b, t] = S[63 - t]

    return main
