# what: Results of one reduction over threads may bring the same value, and one may read another's new value.
from tvm.script import tir as T


@T.prim_func
def survey(X: T.Buffer((128,), "int32"), Sum: T.Buffer((1,), "int32"), Top: T.Buffer((1,), "int32"), At: T.Buffer((1,), "int32")):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        for i in range(2):
            with T.block("survey"):
                k = T.axis.reduce(128, t * 2 + i)
                with T.init():
                    Sum[0] = 0
                    Top[0] = -1
                    At[0] = -1
                Sum[0] = Sum[0] + X[k]
                Top[0] = T.max(Top[0], X[k])
                At[0] = T.Select(Top[0] == X[k], k, At[0])


def expect(np, rng):
    x = rng.permutation(128).astype(np.int32)
    results = {"Sum": x.sum(), "Top": x.max(), "At": x.argmax()}
    return {"X": x}, {name: np.array([value], np.int32) for name, value in results.items()}
