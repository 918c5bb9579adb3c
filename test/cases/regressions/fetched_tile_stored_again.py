# what: a tile that a pipeline fetched by cp.async is complete when it is copied out
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def relay(A: T.Tensor((64, 64), T.float16), C: T.Tensor((64, 64), T.float32),
          X: T.Tensor((24, 34), T.float32), Y: T.Tensor((24, 32), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        x = T.alloc_shared((8, 32), T.float32)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, c, clear_accum=True)
        T.copy(c, C)
        for step in T.Pipelined(3, num_stages=2):
            T.copy(X[step * 8, 0], x)
            T.copy(x, Y[step * 8, 0])


def expect(np, rng):
    a, x = rng.integers(-2, 3, (64, 64)).astype(np.float32), rng.random((24, 34), dtype=np.float32)
    return {"A": a.astype(np.float16), "X": x}, {"C": a @ a, "Y": x[:, :32]}
