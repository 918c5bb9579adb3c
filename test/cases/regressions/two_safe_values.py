# what: A tensor has one safe value, so a second is refused and not applied to the first one's reads.
# error: safe value
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((30,), "int32"), B: T.Tensor((32,), "int32"), C: T.Tensor((32,), "int32")):
    with T.Kernel(1, threads=32):
        T.annotate_safe_value({A: -1})
        T.copy(A[0:32], B)
    with T.Kernel(1, threads=32):
        T.annotate_safe_value({A: -2})  # <- here
        T.copy(A[0:32], C)
