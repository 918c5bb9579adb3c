# what: a reduction over two axes of threads, one of run-time extent, for each virtual thread
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(a: T.handle, B: T.Buffer((2,), "int32")):
    n = T.int32()
    A = T.match_buffer(a, (2, 2, n), "int32")
    for vt in T.thread_binding(2, thread="vthread.x"):
        for y in T.thread_binding(2, thread="threadIdx.y"):
            for t in T.thread_binding(n, thread="threadIdx.x"):
                with T.block("s"):
                    i, j, k = T.axis.remap("SRR", [vt, y, t])
                    with T.init():
                        B[i] = 0
                    B[i] += A[i, j, k]


def expect(np, rng):
    a = rng.integers(0, 9, (2, 2, 45)).astype(np.int32)
    return {"a": a}, {"B": a.sum((1, 2), dtype=np.int32)}
