# what: one element cannot take a plain update from each warp's leader
# error: use an atomic or a reduction
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), "int32"), Total: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        part = T.warp_reduce_sum(X[t])
        if t % 32 == 0:
            Total[0] += part  # <- here
