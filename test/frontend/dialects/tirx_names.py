# Names that TVMScript's newer generation cannot change, or cannot bind.
# RUN: not tirc-opt %s --entry clamped 2>&1 | FileCheck %s
# RUN: not tirc-opt %s --entry sized -D 'N=T.int32() * 2' 2>&1 | FileCheck %s --check-prefix=SIZED
from tvm.script import tirx as T


@T.prim_func
def clamped(A: T.Buffer((64,), "int32"), n: T.int32):
    t = T.launch_thread("threadIdx.x", 64)
    for i in range(4):
        i = i * 2
        if n > 5:
            n = n // 2
            A[0] = n
        # CHECK: :[[#@LINE+1]]:16: error: `n` is changed under a device `if`
        A[t] = n + i


# SIZED: error: `N` must be a constant or one dynamic size
@T.jit
def sized(A: T.Buffer((64,), "int32"), N: T.constexpr):
    t = T.launch_thread("threadIdx.x", 64)
    A[t] = N
