# what: a tensor of 4-bit elements cannot be made from a loaded address
# error: cannot lie at a computed address
import tilelang.language as T


@T.prim_func
def peek(Table: T.Tensor((1,), T.int64), Out: T.Tensor((1,), T.int32)):
    with T.Kernel(1, threads=1):
        nibbles = T.make_tensor(Table[0], (8,), T.int4)  # <- here
        Out[0] = nibbles[0]
