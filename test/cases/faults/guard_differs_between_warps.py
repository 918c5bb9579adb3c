# what: a guard around a tile statement that each warp reduces to another value traps
# fault: executed a trap
import tilelang.language as T


@T.prim_func
def fill(A: T.Tensor((64,), T.int32)):
    with T.Kernel(1, threads=64):
        if T.warp_reduce_max(T.get_thread_binding()) > 40:
            T.clear(A)


def expect(np, rng):
    return {}, {"A": None}
