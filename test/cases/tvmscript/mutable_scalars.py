# what: with `tirx`, assignment changes a scalar, through loops, branches and inline functions
# arch: sm_90a
from tvm.script import tirx as T


@T.inline
def double(x):
    x = x * 2


@T.prim_func
def main(A: T.Buffer((32, 8), "int32"), B: T.Buffer((32, 9), "int32")):
    T.device_entry()
    t = T.thread_id([32])
    s = 0
    for i in range(8):
        s = s + A[t, i]
    B[t, 0] = s
    first: T.let = s
    copy = s
    if t % 2 == 0:
        s += 5
    else:
        s = -s
    B[t, 1] = s
    B[t, 2] = first + copy
    steps: T.int32
    steps = 0
    n = t + 1
    while n != 1:
        n = T.if_then_else(n % 2 == 0, n // 2, 3 * n + 1)
        steps += 1
    B[t, 3] = steps
    byte: T.uint8 = 250
    byte = byte + t
    B[t, 4] = byte
    double(steps)
    B[t, 5] = steps
    calls = 0

    @T.inline
    def count(amount):
        calls = calls + amount

    count(1)
    count(t)
    B[t, 6] = calls
    alias = T.meta_var(A[t, 0] + 1)
    A[t, 0] = 40
    B[t, 7] = alias
    wide: T.let[T.int64()] = T.int64(1) << 40
    B[t, 8] = wide >> 38


def expect(np, rng):
    def collatz(n):
        return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)

    a, t = rng.integers(-9, 9, (32, 8)).astype(np.int32), np.arange(32)
    s, steps = a.sum(1), np.array([collatz(n + 1) for n in t])
    b = [s, np.where(t % 2, -s, s + 5), 2 * s, steps, (250 + t) % 256, 2 * steps, t + 1, t * 0 + 41, t * 0 + 4]
    return {"A": a}, {"B": np.stack(b, 1).astype(np.int32)}
