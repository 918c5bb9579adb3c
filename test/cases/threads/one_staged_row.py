# what: a shared tile of one row, which a loop over its columns reads in place, stays in registers
import tilelang.language as T


@T.prim_func
def total(X: T.Tensor((3, 2048), T.float16), Y: T.Tensor((3,), T.float32)):
    with T.Kernel(3, threads=128) as b:
        staged = T.alloc_shared((1, 2048), T.float16)
        x = T.alloc_fragment((1, 2048), T.float32)
        y = T.alloc_fragment((1,), T.float32)
        T.copy(X[b, 0], staged)
        for j in T.Parallel(2048):
            x[0, j] = staged[0, j]
        T.reduce_sum(x, y, dim=1)
        Y[b] = y[0]


def expect(np, rng):
    x = rng.integers(-9, 9, (3, 2048)).astype(np.float16)
    return {"X": x}, {"Y": x.sum(1, dtype=np.float32)}
