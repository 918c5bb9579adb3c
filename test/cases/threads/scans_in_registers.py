# what: scans run along slots, lanes and warps, both ways, in padded and accumulator layouts
import tilelang.language as T


@T.prim_func
def scans(
    X: T.Tensor((3, 1000), T.float32), A: T.Tensor((64, 64), T.float16), Y: T.Tensor((3, 1000), T.float32),
    Down: T.Tensor((64, 64), T.float32), Back: T.Tensor((64, 64), T.float32),
):
    with T.Kernel(1, threads=96):
        x = T.alloc_fragment((3, 1000), T.float32)
        T.copy(X, x)
        T.cumsum(x, dim=1)
        T.copy(x, Y)
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        product = T.alloc_fragment((64, 64), T.float32)
        other = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, product, clear_accum=True)
        T.cumsum(product, other, dim=0)
        T.copy(other, Down)
        T.cumsum(product, dim=1, reverse=True)
        T.copy(product, Back)


def expect(np, rng):
    x, a = rng.integers(-9, 9, (3, 1000)).astype(np.float32), rng.integers(-3, 3, (64, 64)).astype(np.float16)
    product = a.astype(np.float32) @ a.astype(np.float32)
    return {"X": x, "A": a}, {"Y": x.cumsum(1), "Down": product.cumsum(0), "Back": product[:, ::-1].cumsum(1)[:, ::-1]}
