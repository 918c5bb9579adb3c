# what: with --auto-bind, a shared buffer that is allocated in each iteration stays that iteration's own
# args: --auto-bind
from tvm.script import tir as T


@T.prim_func
def reverse_rows(A: T.Buffer((64, 8), "float32"), B: T.Buffer((64, 8), "float32")):
    for i in range(64):
        with T.block("row"):
            S = T.alloc_buffer((8,), "float32", scope="shared")
            for j in range(8):
                S[j] = A[i, j]
            for j in range(8):
                B[i, j] = S[7 - j]


def expect(np, rng):
    a = rng.standard_normal((64, 8)).astype(np.float32)
    return {"A": a}, {"B": a[:, ::-1].copy()}
