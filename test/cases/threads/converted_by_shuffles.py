# what: a fragment is read in another layout whose elements stay in their warps
import tilelang.language as T


@T.prim_func
def pairs(X: T.Tensor((4, 64), T.float32), Y: T.Tensor((4, 64), T.float32)):
    with T.Kernel(1, threads=128):
        near = T.alloc_fragment((4, 64), T.float32)
        far = T.alloc_fragment((4, 64), T.float32)
        T.annotate_layout({
            near: T.Fragment((4, 64), forward_fn=lambda i, j: (i * 32 + j // 2, j % 2)),
            far: T.Fragment((4, 64), forward_fn=lambda i, j: (i * 32 + j % 32, j // 32)),
        })
        T.copy(X, near)
        T.copy(X, far)
        for i, j in T.Parallel(4, 64):
            Y[i, j] = far[i, j] * 3 + near[i, j]


def expect(np, rng):
    x = rng.integers(0, 999, (4, 64)).astype(np.float32)
    return {"X": x}, {"Y": x * 4}
