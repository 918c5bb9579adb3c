# what: a block's buffer stays outside a loop that fills it once, every other time, or as a ring
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((4, 32), "int32"), B: T.Buffer((4, 32), "int32")):
    first = T.alloc_buffer((32,), "int32", scope="local")
    even = T.alloc_buffer((2, 32), "int32", scope="local")
    ring = T.alloc_buffer((2, 32), "int32", scope="local")
    for t in T.thread_binding(32, thread="threadIdx.x"):
        for k in T.unroll(4):
            with T.block("once"):
                i, j = T.axis.remap("SS", [k, t])
                T.where(k < 1)
                first[j] = A[i, j]
            with T.block("every_other"):
                i, j = T.axis.remap("SS", [k, t])
                T.where(k % 2 == 0)
                even[i // 2, j] = A[i, j]
            with T.block("ring"):
                i, j = T.axis.remap("SS", [k, t])
                ring[i % 2, j] = A[i, j]
            with T.block("use"):
                i, j = T.axis.remap("SS", [k, t])
                B[i, j] = first[j] + 10 * even[i // 2, j] + 100 * T.if_then_else(i > 0, ring[(i + 1) % 2, j], 0)


def expect(np, rng):
    a = rng.integers(1, 10, (4, 32)).astype(np.int32)
    return {"A": a}, {"B": a[0] + 10 * a[[0, 0, 2, 2]] + 100 * np.concatenate([0 * a[:1], a[:3]])}
