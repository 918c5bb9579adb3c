# what: A producer warpgroup copies under "async_scope" and arrives with T.cp_async_barrier_noinc.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128, 8), T.float16), Y: T.Tensor((128, 8), T.float16)):
    with T.Kernel(1, threads=256):
        t = T.get_thread_binding()
        tile = T.alloc_shared((128, 8), T.float16)
        full = T.alloc_barrier(128)
        if t >= 128:
            with T.attr("default", "async_scope", 1):
                for j in T.vectorized(8):
                    tile[t - 128, j] = X[t - 128, j]
            T.cp_async_barrier_noinc(full[0])
        else:
            T.barrier_wait(full[0], 0)
            for j in T.vectorized(8):
                Y[t, j] = tile[127 - t, j]


def expect(np, rng):
    x = rng.standard_normal((128, 8)).astype(np.float16)
    return {"X": x}, {"Y": x[::-1]}
