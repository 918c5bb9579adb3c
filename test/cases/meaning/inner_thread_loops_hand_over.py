# what: under a loop over threadIdx.y, one loop over threadIdx.x sees what another stored, and an update between them counts once
from tvm.script import tir as T

Rows = T.Buffer((4, 64), "int32")


@T.prim_func
def main(A: Rows, B: Rows, C: Rows, N: T.Buffer((4,), "int32")):
    for y in T.thread_binding(4, thread="threadIdx.y"):
        for x in T.thread_binding(64, thread="threadIdx.x"):
            B[y, x] = A[y, x]
        count = N[y]
        N[y] = count + 1
        for x in T.thread_binding(64, thread="threadIdx.x"):
            C[y, x] = B[y, 63 - x] + N[y]


def expect(np, rng):
    a, n = rng.integers(-9, 9, (4, 64)).astype(np.int32), np.arange(4, dtype=np.int32)
    return {"A": a, "N": n}, {"C": a[:, ::-1] + n[:, None] + 1, "N": n + 1}
