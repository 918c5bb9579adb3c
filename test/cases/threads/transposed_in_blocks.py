# what: a loop that transposes into a swizzled tile moves a block of runs in each thread
import tilelang.language as T


@T.prim_func
def square(X: T.Tensor((64, 64), T.float32), Y: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        turned = T.alloc_shared((64, 64), T.float16)
        product = T.alloc_fragment((64, 64), T.float32)
        for i, j in T.Parallel(64, 64):
            turned[j, i] = X[i, j]
        T.gemm(turned, turned, product, clear_accum=True)
        T.copy(product, Y)


def expect(np, rng):
    x = rng.integers(-5, 5, (64, 64)).astype(np.float32)
    return {"X": x}, {"Y": x.T @ x.T}
