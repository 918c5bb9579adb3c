# what: TVMScript reads a value once for several targets, and a macro in an expression can change its argument
from tvm.script import tirx as T


@T.inline
def bump(counter):
    counter = counter + 1
    return counter


@T.prim_func
def main(A: T.Buffer((4, 32), "int32")):
    t = T.launch_thread("threadIdx.x", 32)
    A[0, t] = A[1, t] = A[0, t] + 1
    x = A[2, t]
    A[2, t] = 2 * bump(x)
    A[3, t] = x


def expect(np, rng):
    a = rng.integers(0, 99, (4, 32), dtype=np.int32)
    return {"A": a}, {"A": np.array([a[0] + 1, a[0] + 1, 2 * (a[2] + 1), a[2] + 1])}
