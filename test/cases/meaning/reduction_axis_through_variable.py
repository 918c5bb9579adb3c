# what: A reduction axis that gets the thread's number through a buffer is refused, not raced for.
# error: cannot be reduced across threads
from tvm.script import tir as T


@T.prim_func
def total(X: T.Buffer((32,), "int32"), Order: T.Buffer((32,), "int32"), Y: T.Buffer((1,), "int32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        place = Order[t]
        with T.block("sum"):  # <- here
            k = T.axis.reduce(32, place)
            with T.init():
                Y[0] = 0
            Y[0] = Y[0] + X[k]
