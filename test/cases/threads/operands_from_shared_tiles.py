# what: a GEMM's operand is filled by ldmatrix, straight or transposed, but not from rows that start unaligned
import tilelang.language as T


@T.prim_func
def products(X: T.Tensor((64, 72), T.float16), W: T.Tensor((64, 64), T.float16), Y: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((64, 72), T.float16)
        w = T.alloc_shared((64, 64), T.float16)
        a = T.alloc_fragment((64, 64), T.float16)
        y = T.alloc_fragment((64, 64), T.float32)
        T.copy(X, x)
        T.copy(W, w)
        T.clear(y)
        for i, j in T.Parallel(64, 64):
            a[i, j] = x[i, j + 8] + x[j, i] * T.float16(2) - x[i, j + 2] + w[j, i]
        T.gemm(a, w, y)
        T.copy(y, Y)


def expect(np, rng):
    x, w = (rng.integers(-4, 5, shape).astype(np.float32) for shape in [(64, 72), (64, 64)])
    y = (x[:, 8:] + x[:, :64].T * 2 - x[:, 2:66] + w.T) @ w
    return {"X": x.astype(np.float16), "W": w.astype(np.float16)}, {"Y": y}
