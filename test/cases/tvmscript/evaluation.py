# what: T.Select loads nothing out of range, a named slice is a snapshot, and wide indices stay wide
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((32, 4), "int32"), B: T.Buffer((32, 4), "int32"), C: T.Buffer((32, 3), "int64")):
    t = T.env_thread("threadIdx.x", dtype="int64")
    T.launch_thread(t, 32)
    row = A[t, 0:4]
    A[t, 0] = 0
    B[t, 0:4] = row
    C[t, 0] = T.Select(t > 0, A[t - 1, 1], -1)
    C[t, 1] = t * 2000000000
    with T.block("wide"):
        i = T.axis.spatial(T.int64(32), T.Cast("int32", t))
        C[i, 2] = i * 2000000000


def expect(np, rng):
    a, wide = rng.integers(1, 9, (32, 4)).astype(np.int32), np.arange(32) * 2000000000
    return {"A": a}, {"B": a, "C": np.stack([np.append(-1, a[:-1, 1]), wide, wide], 1)}
