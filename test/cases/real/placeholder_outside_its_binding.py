# what: a placeholder that is bound in a loop is no size outside it
# error: where the binding does not reach
import tilelang.language as T


@T.prim_func
def main(B: T.Tensor((4,), "int32")):
    with T.Kernel(1, threads=1):
        start = T.int32()
        for k in T.serial(2):
            T.let(start, k + 1)  # <- here
            B[k] = start
        B[3] = start
