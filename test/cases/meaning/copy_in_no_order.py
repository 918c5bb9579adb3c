# what: A long copy onto the transpose of its source has no safe order, and is refused.
# error: may overlap
# error: copy through a shared tile
import tilelang.language as T


@T.prim_func
def transpose(p: T.ptr):
    A = T.make_tensor(p, (128, 128), "int32")
    with T.Kernel(1, threads=32):
        T.copy(A, T.make_tensor(p, (128, 128), "int32", strides=(1, 128)))  # <- here
