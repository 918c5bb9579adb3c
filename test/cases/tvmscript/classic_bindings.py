# what: with `tir`, a name keeps the value that it was given, and assigning again makes a new one
# arch: sm_90a
from tvm.script import tir as T

scale = 3


@T.prim_func
def main(A: T.Buffer[(32,), "int32"], B: T.Buffer((32, 6), "int32")):
    T.func_attr({"global_symbol": "main", "tir.noalias": True})
    for t in T.thread_binding(0, 32, "threadIdx.x"):
        old = A[t]
        A[t] = 100
        B[t, 0] = old
        s = t
        for i in range(4):
            s: T.int32 = s + 1
            B[t, 1] = s
        B[t, 2] = s
        narrow: T.int8 = T.Cast("int8", old * 64)
        B[t, 3] = narrow
        with T.LetStmt(old * scale) as tripled:
            B[t, 4] = tripled
        v = T.int32()
        with T.LetStmt(t + 7, var=v):
            w = T.float32()
            B[t, 5] = T.Cast("int32", T.Let(w * w, where={w: T.Cast("float32", v)}))


def expect(np, rng):
    a, t = rng.integers(-9, 9, 32).astype(np.int32), np.arange(32)
    b = np.stack([a, t + 1, t, (a * 64).astype(np.int8), a * 3, (t + 7) ** 2], 1)
    return {"A": a}, {"B": b.astype(np.int32)}
