# what: T.constexpr parameters come from the command line and from their defaults
# args: -D N=96
# arch: sm_90a
from tvm.script import tirx as T


@T.jit
def main(A: T.Buffer((N,), "int32"), B: T.Buffer((N,), "int32"), *, N: T.constexpr, STEP: T.constexpr = 3):
    T.device_entry()
    b = T.cta_id([N // 32])
    t = T.thread_id([32])
    if STEP > 1:
        B[b * 32 + t] = A[b * 32 + t] * STEP
    else:
        B[b * 32 + t] = undefined


def expect(np, rng):
    a = rng.integers(-9, 9, 96).astype(np.int32)
    return {"A": a}, {"B": a * 3}
