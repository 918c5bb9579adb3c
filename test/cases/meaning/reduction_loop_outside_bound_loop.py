# what: A reduction over threads whose other part is a loop of the host, or another kernel, combines every part.
from tvm.script import tir as T


@T.prim_func
def totals(X: T.Buffer((64,), "int32"), Sum: T.Buffer((1,), "int32"), Top: T.Buffer((1,), "int32")):
    for half in range(2):
        for lane in T.thread_binding(32, thread="threadIdx.x"):
            with T.block("sum"):
                k = T.axis.reduce(64, half * 32 + lane)
                with T.init():
                    Sum[0] = 100
                Sum[0] = Sum[0] + X[k]
    for lane in T.thread_binding(32, thread="threadIdx.x"):
        with T.block("first"):
            k = T.axis.reduce(64, lane)
            with T.init():
                Top[0] = -1
            Top[0] = T.max(Top[0], X[k])
    for lane in T.thread_binding(32, thread="threadIdx.x"):
        with T.block("second"):
            k = T.axis.reduce(64, 32 + lane)
            with T.init():
                Top[0] = -1
            Top[0] = T.max(Top[0], X[k])


def expect(np, rng):
    x = np.arange(64, dtype=np.int32)[::-1].copy()
    stale = np.array([999], np.int32)
    outputs = {"Sum": np.array([100 + x.sum()], np.int32), "Top": np.array([63], np.int32)}
    return {"X": x, "Sum": stale, "Top": stale}, outputs
