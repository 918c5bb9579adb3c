# what: a safe value holds for the whole of its T.sblock or kernel, and nowhere else
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((30,), "int32"), Out: T.Tensor((8, 32), "int32")):
    with T.Kernel(1, threads=32):
        T.copy(A[0:32], Out[0, :])
        T.annotate_safe_value({A: -1})
    with T.Kernel(1, threads=32):
        tile = T.alloc_shared((32,), "int32")
        own = T.alloc_local((4,), "int32")
        me = T.get_thread_binding()
        T.annotate_safe_value({A: -2})
        with T.sblock("outer"):
            T.annotate_safe_value({A: -3})
            with T.sblock("inner"):
                T.annotate_safe_value({A: 0})
                T.copy(A[0:32], Out[1, :])
                Out[2, me] = A[me - 1]
            T.copy(A[0:32], tile)
        T.copy(tile, Out[3, :])
        Out[4, me] = A[me]
        T.copy(A[me : me + 4], own)
        Out[5, me] = own[3]
    with T.Kernel(1, threads=32):
        T.copy(A[0:32], Out[6, :])
        with T.sblock():
            T.sblock_attr({"safe_value_map": {A.data: 7}})
            T.copy(A[0:32], Out[7, :])


def expect(np, rng):
    a = rng.integers(10, 99, 30, dtype=np.int32)
    rows = [(-1, 0), (0, 0), (0, -1), (-3, 0), (-2, 0), (-2, 3), (0, 0), (7, 0)]
    out = [np.pad(a, 8, constant_values=safe)[8 + shift :][:32] for safe, shift in rows]
    return {"A": a}, {"Out": np.array(out)}
