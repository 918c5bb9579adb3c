# what: threads cannot take turns at an update in the middle of which they exchange values
# error: cannot take turns
import tilelang.language as T


@T.prim_func
def main(L: T.Tensor((128,), "int32"), H: T.Tensor((8,), "int32")):
    with T.Kernel(1, threads=128):
        e = L[T.get_thread_binding()]
        old = H[e]
        beside = T.shfl_xor(old, 1)
        H[e] = old + beside  # <- here
