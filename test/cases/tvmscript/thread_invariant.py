# what: a loop whose condition is declared the same in all threads gets its barriers
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer((64,), "int32"), Limit: T.Buffer((64,), "int32")):
    t = T.launch_thread("threadIdx.x", 64)
    S = T.alloc_shared((64,), "int32")
    own = A[t]
    rounds = 0
    while T.tvm_thread_invariant(rounds < Limit[t]):
        S[t] = own
        own = S[(t + 1) % 64]
        rounds += 1
    A[t] = own


def expect(np, rng):
    a = rng.integers(-99, 99, 64).astype(np.int32)
    return {"A": a, "Limit": np.full(64, 5, np.int32)}, {"A": np.roll(a, -5)}
