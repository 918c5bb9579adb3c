# what: T.view(strides=) transposes a shared tile, a fragment and a tensor.
import tilelang.language as T

Tall = T.Tensor((32, 16), T.float16)


@T.prim_func
def main(X: T.Tensor((16, 32), T.float16), Shared: Tall, Held: Tall, Global: Tall, Written: T.Tensor((16, 32), T.float16)):
    with T.Kernel(1, threads=64):
        tile = T.alloc_shared((16, 32), T.float16)
        held = T.alloc_fragment((16, 32), T.float16)
        T.copy(X, tile)
        T.copy(X, held)
        T.copy(T.view(tile, (32, 16), strides=(1, 32)), Shared)
        T.copy(T.view(held, (32, 16), strides=(1, 32)), Held)
        turned = T.StridedTensor((32, 16), (1, 32), T.float16, data=X.data)
        written = T.view(Written, (32, 16), strides=(1, 32))
        for i, j in T.Parallel(32, 16):
            Global[i, j] = turned[i, j]
            written[i, j] = i


def expect(np, rng):
    x = rng.standard_normal((16, 32)).astype(np.float16)
    return {"X": x}, {"Shared": x.T, "Held": x.T, "Global": x.T, "Written": np.tile(np.arange(32, dtype=np.float16), (16, 1))}
