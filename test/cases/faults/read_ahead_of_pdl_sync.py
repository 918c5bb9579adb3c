# what: a kernel that starts early reads what the kernel before it writes, and only then waits
# arch: sm_90a
# fault: reads it ahead of griddepcontrol.wait, and the previous kernel writes it
import tilelang.language as T


@T.prim_func
def twice(A: T.Tensor((128,), T.int32), B: T.Tensor((128,), T.int32), C: T.Tensor((128,), T.int32)):
    with T.Kernel(1, threads=128):
        for i in T.Parallel(128):
            B[i] = A[i] + 1
    with T.Kernel(1, threads=128):
        held = T.alloc_fragment((128,), T.int32)
        T.copy(B, held)
        T.pdl_sync()
        T.copy(held, C)


def expect(np, rng):
    return {"A": np.ones(128, np.int32)}, {"B": None, "C": None}
