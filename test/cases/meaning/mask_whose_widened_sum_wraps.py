# what: An int32 sum wraps within a tile before it is compared in int64, so the corners do not decide the mask.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((3, 64, 64), "float32"), Sum: T.Tensor((64, 64), "float32"), shift: T.int32,
         first: T.int64):
    with T.Kernel(1, threads=128):
        x = T.alloc_fragment((64, 64), "float32")
        total = T.alloc_fragment((64, 64), "float32")
        T.clear(total)
        for k in T.serial(3):
            T.copy(X[k, :, :], x)
            for i, j in T.Parallel(64, 64):
                total[i, j] += T.if_then_else(j + shift >= first + i, x[i, j], 0.0)
        T.copy(total, Sum)


def expect(np, rng):
    x = rng.integers(-2, 3, (3, 64, 64)).astype(np.float32)
    i, j = np.mgrid[:64, :64].astype(np.int32)
    shift = 2**31 - 8
    wanted = np.where(j + np.int32(shift) >= i, x.sum(0), 0).astype(np.float32)
    return {"X": x, "shift": shift, "first": 0}, {"Sum": wanted}
