# what: threads that share an element cannot each add a value of their own to it
# error: use an atomic or a reduction
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), "int32"), Sums: T.Tensor((8,), "int32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        Sums[t % 8] += X[t]  # <- here
