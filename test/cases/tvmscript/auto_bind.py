# what: --auto-bind keeps the order of reductions, scans and scatters, and spreads the rest
# args: --auto-bind
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(a: T.handle, Counts: T.Buffer((4,), "int32"), s: T.handle, Total: T.Buffer((), "int32")):
    m, n = T.int64(), T.int64()
    A, Scanned = T.match_buffer(a, (m, n), "int32"), T.match_buffer(s, (m, n), "int32")
    rows = T.sblock_alloc_buffer((m,), "int32")
    for k, i in T.grid(n, m):
        with T.sblock("rows"):
            vk, vi = T.axis.remap("RS", [k, i])
            with T.init():
                rows[vi] = 0
            rows[vi] += A[vi, vk]
    for i in range(m):
        carried = rows[i]
        for j in range(n):
            carried += A[i, j]
            Scanned[i, j] = carried
    for i in range(4):
        Counts[i] = 0
    for i, j in T.grid(m, n):
        with T.sblock("count"):
            vi, vj = T.axis.remap("SS", [i, j])
            Counts[A[vi, vj]] += 1
    total = 0
    for i in range(m):
        total += rows[i]
    Total[()] = total


def expect(np, rng):
    a = rng.integers(0, 4, (9, 13)).astype(np.int32)
    scanned = (a.cumsum(1) + a.sum(1, keepdims=True)).astype(np.int32)
    return {"a": a}, {"Counts": np.bincount(a.ravel()).astype(np.int32), "s": scanned, "Total": np.array(a.sum(), np.int32)}
