# what: compaction keeps a halo, a window that slides, and a value that a loop carries
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((130,), "int32"), B: T.Buffer((128,), "int32"), C: T.Buffer((4, 32), "int32")):
    halo = T.alloc_buffer((130,), "int32", scope="shared")
    running = T.alloc_buffer((5, 32), "int32", scope="local")
    for b in T.thread_binding(4, thread="blockIdx.x"):
        for part in range(2):
            for t in T.thread_binding(32, thread="threadIdx.x"):
                with T.block("fetch"):
                    i = T.axis.spatial(130, b * 32 + part * 32 + t)
                    T.where(part * 32 + t < 34)
                    halo[i] = A[i]
        for t in T.thread_binding(32, thread="threadIdx.x"):
            with T.block("blur"):
                i = T.axis.spatial(128, b * 32 + t)
                B[i] = halo[i] + 2 * halo[i + 1] + halo[i + 2]
    for t in T.thread_binding(32, thread="threadIdx.x"):
        for step in range(4):
            with T.block("scan"):
                i, j = T.axis.remap("SS", [step, t])
                running[i + 1, j] = T.if_then_else(i > 0, running[i, j], 0) + B[i * 32 + j]
            with T.block("store"):
                i, j = T.axis.remap("SS", [step, t])
                C[i, j] = running[i + 1, j]


def expect(np, rng):
    a = rng.integers(-9, 9, 130).astype(np.int32)
    b = a[:-2] + 2 * a[1:-1] + a[2:]
    return {"A": a}, {"B": b, "C": b.reshape(4, 32).cumsum(0).astype(np.int32)}
