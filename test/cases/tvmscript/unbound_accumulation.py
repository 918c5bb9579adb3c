# what: a statement outside the loop over threads takes effect once
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((2, 64), "int32"), B: T.Buffer((2,), "int32"), Calls: T.Buffer((1,), "int32")):
    for b in T.thread_binding(2, thread="blockIdx.x"):
        B[b] = B[b] + 1
        for t in T.thread_binding(64, thread="threadIdx.x"):
            A[b, t] = A[b, t] * 2
        Calls[0] = 7


def expect(np, rng):
    a = rng.integers(-9, 9, (2, 64)).astype(np.int32)
    return {"A": a, "B": np.int32([5, 6])}, {"A": a * 2, "B": np.int32([6, 7]), "Calls": np.int32([7])}
