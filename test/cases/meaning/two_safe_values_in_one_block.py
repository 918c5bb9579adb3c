# what: a block has one safe value for a tensor, so a second is refused and not applied to the first one's reads
# error: another safe value
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((30,), "int32"), B: T.Tensor((2, 32), "int32")):
    with T.Kernel(1, threads=32):
        T.annotate_safe_value({A: -1})
        T.copy(A[0:32], B[0, :])
        T.annotate_safe_value({A: -2})  # <- here
        T.copy(A[0:32], B[1, :])
