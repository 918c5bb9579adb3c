# what: A result that depends on the running value of another cannot be reduced across threads.
# error: cannot be reduced across threads
from tvm.script import tir as T


@T.prim_func
def best_prefix(X: T.Buffer((32,), "int32"), Sum: T.Buffer((1,), "int32"), Best: T.Buffer((1,), "int32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        with T.block("prefix"):  # <- here
            k = T.axis.reduce(32, t)
            with T.init():
                Sum[0] = 0
                Best[0] = 0
            Sum[0] = Sum[0] + X[k]
            Best[0] = T.max(Best[0], Sum[0])
