# what: a variable lasts through the whole body of a loop that the host runs, so one thread runs that body
# args: --auto-bind
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(A: T.Buffer((3, 5), "int32"), Sums: T.Buffer((5,), "int32")):
    for i in range(3):
        carried = Sums[4]
        for j in range(5):
            carried += A[i, j]
            Sums[j] = carried


def expect(np, rng):
    a = rng.integers(0, 9, (3, 5)).astype(np.int32)
    return {"A": a, "Sums": np.zeros(5, np.int32)}, {"Sums": a.cumsum()[-5:].astype(np.int32)}
