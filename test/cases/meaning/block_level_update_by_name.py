# what: a thread's own value is still its own under a name, and a limit on the threads leaves several
# error: use an atomic or a reduction
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), "int32"), Total: T.Tensor((1,), "int32"), n: T.int32):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        value = X[t]
        if t < n:
            Total[0] += value  # <- here
