# what: A local buffer cannot carry a sum from one trip of the host's loop to the next.
# error: only global memory lasts
from tvm.script import tir as T


@T.prim_func
def column_sums(X: T.Buffer((4, 32), "int32"), Y: T.Buffer((32,), "int32")):
    sums = T.alloc_buffer((32,), "int32", scope="local")  # <- here
    for row in range(4):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            with T.block("sum"):
                k, j = T.axis.remap("RS", [row, t])
                with T.init():
                    sums[j] = 0
                sums[j] += X[k, j]
                Y[j] = sums[j]
