# what: an iteration may not read what an earlier one writes
# error: reads an element of 'X' that another writes
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4, 256), "int32")):
    with T.Kernel(4, threads=128) as row:
        for i in T.Parallel(256):
            if i > 0:
                X[row, i] += X[row, i - 1]  # <- here
