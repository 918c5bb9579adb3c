# what: a shuffle in the condition of T.While would run only once, so it is refused
# error: write Python's `while`
import tilelang.language as T


@T.prim_func
def main(B: T.Tensor((32,), "int32")):
    with T.Kernel(1, threads=32):
        count = T.alloc_var("int32")
        with T.While(count < 8 - T.shfl_xor(count, 1)):  # <- here
            count += 1
        B[T.get_thread_binding()] = count
