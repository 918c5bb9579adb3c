# what: a store that is sure to leave its shared tile is refused, and a guarded one is not
# error: element 2175 of 'tile', which has 2048
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((16, 256), T.float16), Y: T.Tensor((16, 128), T.float16)):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        tile = T.alloc_shared((16, 128), T.float16)
        for i, half in T.grid(16, 2):
            if half == 0:
                tile[i, half * 128 + t] = 0
            tile[i, half * 128 + t] = X[i, half * 128 + t]  # <- here
        T.copy(tile, Y)
