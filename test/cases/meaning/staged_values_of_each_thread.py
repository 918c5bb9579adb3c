# what: a loop that puts each thread's value in a shared tile keeps its threads, whatever reads the tile
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128, 8), "float32"), Z: T.Tensor((128,), "float32"), Y: T.Tensor((128, 8), "float32")):
    with T.Kernel(1, threads=128):
        staged = T.alloc_shared((128,), "float32")
        x = T.alloc_fragment((128, 8), "float32")
        peak = T.alloc_fragment((128,), "float32")
        own = Z[T.get_thread_binding()]
        T.copy(X, x)
        T.reduce_max(x, peak, dim=1)
        for i in T.Parallel(128):
            staged[i] = own
        for i in T.Parallel(128):
            peak[i] += staged[i]
        for i, j in T.Parallel(128, 8):
            Y[i, j] = x[i, j] - peak[i]


def expect(np, rng):
    x, z = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [(128, 8), 128])
    return {"X": x, "Z": z}, {"Y": x - (x.max(1) + z)[:, None]}
