# what: one element cannot take a plain update from every thread
# error: use an atomic or a reduction
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), "int32"), Total: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=128):
        Total[0] += X[T.get_thread_binding()]  # <- here
