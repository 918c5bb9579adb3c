# what: virtual threads read what the others wrote, after a name that differs between them
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer((2, 32), "int32"), B: T.Buffer((2, 32), "int32"), Count: T.Buffer((1,), "int32")):
    b = T.launch_thread("blockIdx.x", 1)
    staged = T.alloc_shared((2, 32), "int32")
    v = T.launch_thread("vthread", 2)
    t = T.launch_thread("threadIdx.x", 32)
    own: T.let = A[v, t]
    staged[v, t] = own
    T.tvm_storage_sync("shared")
    B[v, t] = staged[1 - v, 31 - t] - own
    T.cuda.atomic_add(Count.ptr_to([0]), own)


def expect(np, rng):
    a = rng.integers(-9, 9, (2, 32)).astype(np.int32)
    return {"A": a, "Count": np.zeros(1, np.int32)}, {"B": a[::-1, ::-1] - a, "Count": np.int32([a.sum()])}
