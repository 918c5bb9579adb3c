# what: an update that whole warps may reach could be meant once, for each warp or for each thread
# error: pick the threads by their numbers
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), "int32"), Count: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        if T.shfl_sync(X[t], 0) > 0:
            Count[0] += 1  # <- here
