# what: blocks of one short row run as warps, several to a launched block, each with its own shared tile
# args: --limit num_sms=1
import tilelang.language as T


@T.prim_func
def centre(X: T.Tensor((67, 200), T.float16), Y: T.Tensor((67, 200), T.float16), Peak: T.Tensor((67,), T.float16)):
    with T.Kernel(67, threads=256) as row:
        x = T.alloc_fragment((200,), T.float16)
        peak = T.alloc_fragment((1,), T.float16)
        turned = T.alloc_shared((200,), T.float16)
        T.copy(X[row, :], x)
        T.reduce_max(x, peak, dim=0)
        for j in T.Parallel(200):
            turned[199 - j] = x[j] - peak[0]
        T.copy(turned, Y[row, :])
        if T.get_thread_binding() == 0:
            Peak[row] = peak[0]


def expect(np, rng):
    x = rng.integers(-900, 900, (67, 200)).astype(np.float16)
    return {"X": x}, {"Y": (x - x.max(1, keepdims=True))[:, ::-1].copy(), "Peak": x.max(1)}
