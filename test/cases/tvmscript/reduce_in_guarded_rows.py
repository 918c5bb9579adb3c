# what: a reduction over two warps stands in an `if` that only some rows of the block take
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(A: T.Buffer((5, 64), "int32"), B: T.Buffer((5,), "int32")):
    for block in T.thread_binding(2, thread="blockIdx.x"):
        for y in T.thread_binding(3, thread="threadIdx.y"):
            if block * 3 + y < 5:
                for x in T.thread_binding(64, thread="threadIdx.x"):
                    with T.sblock("sum"):
                        i = T.axis.spatial(5, block * 3 + y)
                        k = T.axis.reduce(64, x)
                        with T.init():
                            B[i] = 0
                        B[i] = A[i, k] + B[i]


def expect(np, rng):
    a = rng.integers(-9, 9, (5, 64)).astype(np.int32)
    return {"A": a}, {"B": a.sum(1).astype(np.int32)}
