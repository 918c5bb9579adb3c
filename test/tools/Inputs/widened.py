import tilelang.language as T


@T.prim_func
def neighbours(X: T.Tensor((64, 24), "float16"), Y: T.Tensor((64, 24), "float16")):
    with T.Kernel(1, threads=64):
        t = T.get_thread_binding()
        for i in T.unroll(24):
            Y[t, i] = X[t, i] + 1


@T.prim_func
def short_rows(X: T.Tensor((64, 24), "float16"), Y: T.Tensor((64, 24), "float16")):
    with T.Kernel(1, threads=256):
        for row in T.serial(2):
            for i, j in T.Parallel(32, 3):
                for lane in T.unroll(8):
                    Y[row * 32 + i, j * 8 + lane] = X[row * 32 + i, j * 8 + lane] + 1


@T.prim_func
def small_blocks(X: T.Tensor((64, 24), "float16"), Y: T.Tensor((64, 24), "float16")):
    with T.Kernel(T.ceildiv(64, 2), threads=128) as pair:
        for i, j in T.Parallel(2, 24):
            Y[pair * 2 + i, j] = X[pair * 2 + i, j] + 1


@T.prim_func
def tiles(X: T.Tensor((64, 24), "float16"), Y: T.Tensor((64, 24), "float16")):
    with T.Kernel(1, threads=64):
        for i, j in T.Parallel(64, 24):
            Y[i, j] = X[i, j] + 1
