# what: a name keeps the value that a variable of the host had, and a kernel gets both
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer((64,), "float32"), n: T.int32):
    scale = T.float32(1)
    for i in range(n):
        scale = scale * 0.5
        seen: T.let = scale
        scale = scale + 1.0
        if i == 1:
            with T.launch_thread("threadIdx.x", 64) as t:
                tmp = T.alloc_shared((64,), "float32")
                tmp[t] = A[t] * seen + scale
                A[t] = tmp[63 - t]


def expect(np, rng):
    a = np.arange(64, dtype=np.float32)
    return {"A": a, "n": 3}, {"A": (a * 0.75 + 1.75)[::-1]}
