# what: a fragment that is stored transposed as bytes lies in blocks, and is still reduced along its columns
import tilelang.language as T


@T.prim_func
def turn(X: T.Tensor((128, 128), T.float16), Y: T.Tensor((128, 128), T.int8)):
    with T.Kernel(1, threads=256):
        x = T.alloc_fragment((128, 128), T.float32)
        peak = T.alloc_fragment((128,), T.float32)
        turned = T.alloc_shared((128, 128), T.int8)
        T.copy(X, x)
        T.reduce_max(x, peak, dim=0)
        for i, j in T.Parallel(128, 128):
            turned[j, i] = x[i, j] - peak[j]
        T.copy(turned, Y)


def expect(np, rng):
    x = (rng.integers(-30, 30, (128, 128)) + rng.integers(0, 99, 128)).astype(np.float16)
    return {"X": x}, {"Y": (x - x.max(0)).T.astype(np.int8)}
