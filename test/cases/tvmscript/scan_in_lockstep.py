# what: a store to shared memory that reads a neighbour's element sees its old value, in a block of run-time size
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer(("n",), "int32")):
    t = T.launch_thread("threadIdx.x", n)
    S = T.alloc_shared((1024,), "int32")
    own: T.let = A[t]
    S[t] = own
    T.tvm_storage_sync("shared")
    for step in range(7):
        if t >= 1 << step:
            S[t] += S[t - (1 << step)]
    A[t] = S[t] - own


def expect(np, rng):
    a = rng.integers(-9, 9, 75).astype(np.int32)
    return {"A": a}, {"A": a.cumsum(dtype=np.int32) - a}
