# what: Whatever brings a float32 into a tfloat32 buffer rounds it, with ties away from zero.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((64,), T.float32), Y: T.Tensor((5, 64), T.float32), Z: T.Tensor((64,), T.tfloat32)):
    with T.Kernel(1, threads=64):
        copied = T.alloc_shared((64,), T.tfloat32)
        stored = T.alloc_fragment((64,), copied.dtype)
        filled = T.alloc_fragment((64,), "tfloat32")
        T.copy(X, copied)
        T.copy(X, Z)
        T.fill(filled, X[1])
        for i in T.Parallel(64):
            stored[i] = X[i]
            Y[3, i] = T.tfloat32(X[i])
            Y[4, i] = X[i].astype(Z.dtype)
        T.copy(copied, Y[0, :])
        T.copy(stored, Y[1, :])
        T.copy(filled, Y[2, :])


def expect(np, rng):
    x = rng.standard_normal(64).astype(np.float32)
    x[2:6] = 1 + 2.0**-11, -1 - 2.0**-11, np.inf, np.nan
    z = ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)
    return {"X": x}, {"Y": np.stack([z, z, np.full_like(z, z[1]), z, z]), "Z": z}
