# what: a grid barrier that some threads skip is refused
# error: every thread of the grid
import tilelang.language as T


@T.prim_func
def partial(A: T.Tensor((256,), T.int32)):
    with T.Kernel(2, threads=256), T.ws(1):
        T.fill(A, 1)
        T.sync_grid()  # <- here
