# what: a factory specialises a T.jit function, and leaves an optional buffer out
# args: --entry build -D width=64
# arch: sm_90a
from tvm.script import tirx as T


@T.jit
def shift(A: T.Buffer((N,), "int32"), Bias: T.Optional(T.Buffer((N,), "int32")), B: T.Buffer((N,), "int32"), *, N: T.constexpr):
    T.device_entry()
    t = T.thread_id([N])
    if Bias is None:
        B[t] = A[t] + N
    else:
        B[t] = A[t] + Bias[t]


def build(width):
    return shift.specialize(N=width, Bias=None)


def expect(np, rng):
    a = rng.integers(-9, 9, 64).astype(np.int32)
    return {"A": a}, {"B": a + 64}
