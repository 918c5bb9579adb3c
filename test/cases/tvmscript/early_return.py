# what: two shared buffers of run-time size, and threads that return early
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer(("n",), "int32"), B: T.Buffer(("m",), "int16"), C: T.Buffer((100,), "int32")):
    T.device_entry()
    b = T.cta_id([2])
    t = T.thread_id([64])
    X = T.alloc_buffer((m,), "int16", scope="shared.dyn")
    Y = T.alloc_buffer((n,), "int32", scope="shared.dyn")
    for i in range(t, m, 64):
        X[i] = B[i]
    for i in range(t, n, 64):
        Y[i] = A[i]
    T.cuda.cta_sync()
    if b * 64 + t >= 100:
        return 0
    C[b * 64 + t] = X[t % m] + Y[t % n]


def expect(np, rng):
    a, b, t = np.arange(9, dtype=np.int32), np.arange(7, dtype=np.int16) * 10, np.arange(100) % 64
    return {"A": a, "B": b}, {"C": a[t % 9] + b[t % 7]}
