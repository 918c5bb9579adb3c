# what: virtual threads that pass a value through one element of a tensor take turns with it
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((2, 32), "int32"), scratch: T.Buffer((32,), "int32"), B: T.Buffer((2, 32), "int32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        for v in T.thread_binding(2, thread="vthread.x"):
            scratch[t] = A[v, t]
            B[v, t] = scratch[t]


def expect(np, rng):
    a = rng.integers(-9, 9, (2, 32)).astype(np.int32)
    return {"A": a}, {"B": a}
