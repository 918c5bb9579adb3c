# what: host loops, conditions and scalars decide the launches, which share a temporary of run-time size
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(a: T.handle, b: T.handle, negate: T.int32):
    n = T.int32()
    A = T.match_buffer(a, (n,), "int32")
    B = T.match_buffer(b, (n,), "int32")
    assert n > 0, "there must be something to scan"
    work = T.alloc_buffer((2, n), "int32")
    blocks: T.let = T.ceildiv(n, 32)
    for x in T.thread_binding(n, thread="blockIdx.x"):
        work[0, x] = A[x]
    side = 0
    reach = 1
    while reach < n:
        for x in T.thread_binding(blocks, thread="blockIdx.x"):
            for t in T.thread_binding(32, thread="threadIdx.x"):
                i: T.let = x * 32 + t
                if i < n:
                    work[1 - side, i] = work[side, i] + T.if_then_else(i >= reach, work[side, i - reach], 0)
        side = 1 - side
        reach *= 2
    for half in range(2):
        if negate != 0 and half == 1:
            for x in T.thread_binding(n // 2, n, thread="blockIdx.x"):
                B[x] = -work[side, x]
        elif half == 0:
            for x in T.thread_binding(n, thread="blockIdx.x"):
                B[x] = work[side, x]


def expect(np, rng):
    a = rng.integers(-9, 9, 71).astype(np.int32)
    return {"a": a, "negate": 1}, {"b": (a.cumsum() * np.where(np.arange(71) < 35, 1, -1)).astype(np.int32)}
