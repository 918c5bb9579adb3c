# what: a fragment that only a dead branch uses needs no layout
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64,), "int32"), B: T.Tensor((64,), "int32")):
    with T.Kernel(1, threads=32) as block:
        spare = T.alloc_fragment((64,), "int32")
        T.copy(A, B)
        if block > 0:
            T.clear(spare)
            T.copy(spare, B)


def expect(np, rng):
    values = np.arange(64, dtype=np.int32)
    return {"A": values}, {"B": values}
