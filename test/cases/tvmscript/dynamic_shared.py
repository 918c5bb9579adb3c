# what: shared memory whose size the stub computes, above 48 KB, beside a static buffer
from tvm.script import tir as T


@T.prim_func
def main(a: T.handle, b: T.handle):
    n = T.int64()
    A = T.match_buffer(a, (n,), "float64")
    B = T.match_buffer(b, (n,), "float64")
    for t in T.thread_binding(256, thread="threadIdx.x"):
        row = T.decl_buffer((n,), "float64", scope="shared.dyn")
        heads = T.decl_buffer((3,), "int8", scope="shared")
        if t < 3:
            heads[t] = T.Cast("int8", t)
        for k in range(T.ceildiv(n, 256)):
            if k * 256 + t < n:
                row[k * 256 + t] = A[k * 256 + t]
        for k in range(T.ceildiv(n, 256)):
            if k * 256 + t < n:
                B[k * 256 + t] = row[n - 1 - (k * 256 + t)] + T.Cast("float64", heads[2])


def expect(np, rng):
    a = rng.standard_normal(7001)
    return {"a": a}, {"b": a[::-1] + 2}
