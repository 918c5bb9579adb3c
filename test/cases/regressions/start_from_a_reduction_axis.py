# what: the start of a reduction across threads cannot depend on its axis
# error: its T.init depends on a reduction axis
from tvm.script import tir as T


@T.prim_func
def total(A: T.Buffer((64,), "int32"), B: T.Buffer((1,), "int32")):
    for k in T.thread_binding(64, thread="threadIdx.x"):
        with T.block("sum"):  # <- here
            vk = T.axis.reduce(64, k)
            with T.init():
                B[0] = vk
            B[0] = B[0] + A[vk]
