# what: an accumulator is summed into elements that follow its threads, and into ones that do not
import tilelang.language as T


@T.prim_func
def parts(A: T.Tensor((64, 64), T.float16), Own: T.Tensor((128, 2), T.float32), Mixed: T.Tensor((3, 64), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        product = T.alloc_fragment((64, 64), T.float32)
        own = T.alloc_fragment((128, 2), T.float32)
        mixed = T.alloc_fragment((3, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, product, clear_accum=True, policy=T.GemmWarpPolicy.FullRow)
        T.clear(own)
        T.clear(mixed)
        for i, j in T.Parallel(64, 64):
            own[i // 16 * 32 + i % 8 * 4 + j % 8 // 2, j % 2] += product[i, j]
        for i, j in T.Parallel(64, 64):
            mixed[i % 3, j] += product[i, j]
        T.copy(own, Own)
        T.copy(mixed, Mixed)


def expect(np, rng):
    a = rng.integers(-3, 3, (64, 64)).astype(np.float16)
    product, (i, j) = a.astype(np.float32) @ a.astype(np.float32), np.indices((64, 64))
    own, mixed = np.zeros((128, 2), np.float32), np.zeros((3, 64), np.float32)
    np.add.at(own, (i // 16 * 32 + i % 8 * 4 + j % 8 // 2, j % 2), product)
    np.add.at(mixed, (i % 3, j), product)
    return {"A": a}, {"Own": own, "Mixed": mixed}
