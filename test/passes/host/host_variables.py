# The manifest spells out the host's variables, and no temporary can take its size from one.
# RUN: tirc %s --entry doubling --arch sm_80 -o %t.ptx
# RUN: tr -d ' \n' < %t.json | FileCheck %s
# RUN: not tirc %s --entry growing --arch sm_80 -o %t.ptx 2>&1 | FileCheck %s --check-prefix GROWING
from tvm.script import tirx as T


@T.prim_func
def doubling(A: T.Buffer((64,), "int32")):
    reach = 1
    while reach < 64:
        with T.launch_thread("blockIdx.x", reach) as b:
            A[b + reach] = A[b]
        reach *= 2


# CHECK: "step":"while",
# CHECK-SAME: "condition":["lt","bool","reach",64],
# CHECK: "step":"launch",
# CHECK: "step":"set",
# CHECK-SAME: "name":"reach",
# CHECK-SAME: "value":["mul","int32","reach",2]


@T.prim_func
def growing(A: T.Buffer((64,), "int32")):
    size = 1
    for step in range(3):
        size *= 2
        now: T.let = size
        work = T.alloc_buffer((now,), "int32")
        # GROWING: [[@LINE-1]]:16: error: the size of 'work' depends on 'now', which changes during the call
        with T.launch_thread("blockIdx.x", 1):
            work[0] = A[0]
