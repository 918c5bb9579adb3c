# what: a view of a parameter sees what was stored through another view of it
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer((32, 4), "uint8"), B: T.Buffer((32, 2), "uint32")):
    T.device_entry()
    t = T.thread_id([32])
    words = A.view("uint32")
    pool = T.alloc_buffer((512,), "uint8", scope="shared.dyn")
    low = T.decl_buffer((32,), "uint32", pool.data, scope="shared.dyn")
    high = T.decl_buffer((32,), "uint32", pool.data, byte_offset=256, scope="shared.dyn")
    low[t] = words[t, 0]
    A[t, 1] = T.uint8(0)
    high[t] = words[t, 0]
    B[t, 0] = low[31 - t]
    B[t, 1] = high[31 - t]


def expect(np, rng):
    a = rng.integers(0, 256, (32, 4)).astype(np.uint8)
    words = a.view(np.uint32)[::-1]
    return {"A": a}, {"B": np.concatenate([words, words & np.uint32(0xFFFF00FF)], 1)}
