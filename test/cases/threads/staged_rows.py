# what: a tile that only passes through shared memory, and a serial loop over its rows, stay in registers
import tilelang.language as T


@T.prim_func
def centre(X: T.Tensor((15, 256), T.float16), Y: T.Tensor((15, 256), T.float16)):
    with T.Kernel(2, threads=128) as b:
        staged = T.alloc_shared((8, 256), T.float16)
        x = T.alloc_fragment((8, 256), T.float32)
        peak = T.alloc_fragment((8,), T.float32)
        T.copy(X[b * 8, 0], staged)
        T.copy(staged, x)
        T.reduce_max(x, peak, dim=1)
        for i in T.serial(8):
            for j in T.Parallel(256):
                x[i, j] -= peak[i]
        T.copy(x, staged)
        T.copy(staged, Y[b * 8, 0])


def expect(np, rng):
    x = rng.integers(-900, 900, (15, 256)).astype(np.float16)
    return {"X": x}, {"Y": x - x.max(1, keepdims=True)}
