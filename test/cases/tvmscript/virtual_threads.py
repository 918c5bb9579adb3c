# what: nested virtual threads keep their own registers and names, and share what is fetched for all
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((32, 24), "int32"), B: T.Buffer((24, 32), "int32"), C: T.Buffer((32, 32), "int32")):
    left = T.alloc_buffer((32, 24), "int32", scope="shared")
    total = T.alloc_buffer((32, 32), "int32", scope="local")
    for b in T.thread_binding(1, thread="blockIdx.x"):
        for vy in T.thread_binding(2, thread="vthread.y"):
            for vx in T.thread_binding(4, thread="vthread.x"):
                for ty in T.thread_binding(16, thread="threadIdx.y"):
                    for tx in T.thread_binding(8, thread="threadIdx.x"):
                        column = vx * 8 + tx
                        for step in range(3):
                            for part in range(2):
                                for fy in T.thread_binding(16, thread="threadIdx.y"):
                                    for fx in T.thread_binding(8, thread="threadIdx.x"):
                                        with T.block("fetch"):
                                            i = T.axis.spatial(32, part * 16 + fy)
                                            k = T.axis.spatial(24, step * 8 + fx)
                                            left[i, k] = A[i, k]
                            for r in range(8):
                                with T.block("product"):
                                    i = T.axis.spatial(32, vy * 16 + ty)
                                    j = T.axis.spatial(32, column)
                                    k = T.axis.reduce(24, step * 8 + r)
                                    with T.init():
                                        total[i, j] = 0
                                    total[i, j] += left[i, k] * B[k, j]
                        with T.block("store"):
                            i = T.axis.spatial(32, vy * 16 + ty)
                            j = T.axis.spatial(32, column)
                            C[i, j] = total[i, j]


def expect(np, rng):
    a, b = rng.integers(-9, 9, (32, 24)).astype(np.int32), rng.integers(-9, 9, (24, 32)).astype(np.int32)
    return {"A": a, "B": b}, {"C": a @ b}
