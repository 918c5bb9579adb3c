# what: sizes, strides and offsets that are declared in the body, quoted, or derived from one another
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(a: T.handle, starts: T.handle, c: T.handle, bias: T.float32):
    m, n, pitch, offset = T.int64(), T.int32(), T.int64(), T.int32()
    Starts = T.match_buffer(starts, (m + 1,), "int32", elem_offset=offset)
    A = T.match_buffer(a, (m, n), "float32", strides=(pitch, 1), offset_factor=1, align=4)
    C = T.match_buffer(c, (m, n), "float32", strides=("row", "column"))
    for i in T.thread_binding(m, thread="blockIdx.x"):
        for t in T.thread_binding(T.min(n, 16), thread="threadIdx.x"):
            for j in range(t, n, T.min(n, 16)):
                C[i, j] = A[i, j] * T.Cast("float32", Starts[i + 1] - Starts[i]) + bias


def expect(np, rng):
    a = rng.integers(-9, 9, (5, 37)).astype(np.float32)
    starts = rng.integers(0, 9, 6).astype(np.int32)
    return {"a": a, "starts": starts, "bias": 0.5}, {"c": (a * np.diff(starts)[:, None] + 0.5).astype(np.float32)}
