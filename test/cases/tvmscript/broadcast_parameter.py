# what: with buffer_type="auto", an extent of 1 takes any index
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(a: T.handle, b: T.handle):
    m, n, rows = T.int32(), T.int32(), T.int32()
    A = T.match_buffer(a, (rows, n), "int32", strides=("a0", "a1"), buffer_type="auto")
    B = T.match_buffer(b, (m, n), "int32", strides=("b0", "b1"), buffer_type="auto")
    for i in T.thread_binding(m, thread="blockIdx.x"):
        for j in T.thread_binding(n, thread="threadIdx.x"):
            B[i, j] = B[i, j] + A[i, j]


def expect(np, rng):
    a, b = rng.integers(-9, 9, (1, 7)).astype(np.int32), rng.integers(-9, 9, (3, 7)).astype(np.int32)
    return {"a": a, "b": b}, {"b": a + b}
