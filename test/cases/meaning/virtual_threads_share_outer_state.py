# what: Each virtual thread counts in an update that is the same in all, and has an outer scratch to itself in turn.
from tvm.script import tir as T


@T.prim_func
def twice(X: T.Buffer((4, 32), "int32"), Y: T.Buffer((4, 32), "int32"), Count: T.Buffer((32,), "int32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        scratch = T.decl_buffer((1,), "int32", scope="local")
        Count[t] = 0
        for _ in T.thread_binding(4, thread="vthread.x"):
            Count[t] += 1
        for v in T.thread_binding(4, thread="vthread.x"):
            scratch[0] = X[v, t]
            Y[v, t] = scratch[0] * 2


def expect(np, rng):
    x = np.arange(128, dtype=np.int32).reshape(4, 32)
    return {"X": x}, {"Y": x * 2, "Count": np.full(32, 4, np.int32)}
