# what: lanes read each other's elements of a buffer in the scope "warp", and each warp has its own
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((3, 64), "int32"), B: T.Buffer((3, 64), "int32")):
    held = T.alloc_buffer((3, 64), "int32", scope="warp")
    for w in T.thread_binding(3, thread="threadIdx.y"):
        for lane in T.thread_binding(32, thread="threadIdx.x"):
            for k in range(2):
                with T.block("fetch"):
                    i = T.axis.spatial(3, w)
                    j = T.axis.spatial(64, lane * 2 + k)
                    held[i, j] = A[i, j]
        for lane in T.thread_binding(32, thread="threadIdx.x"):
            for k in range(2):
                with T.block("turn"):
                    i = T.axis.spatial(3, w)
                    j = T.axis.spatial(64, lane * 2 + k)
                    B[i, j] = held[i, (j + 5) % 64]


def expect(np, rng):
    a = rng.integers(-99, 99, (3, 64)).astype(np.int32)
    return {"A": a}, {"B": np.roll(a, -5, 1)}
