# what: Pieces that do not cover their tile leave the rest as it was, so they get no stages.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((5, 64, 64), F16), B: T.Tensor((64, 64), F16), C: T.Tensor((64, 64), F32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        T.copy(B, b)
        T.fill(a, 1)
        T.clear(c)
        for k in T.Pipelined(5, num_stages=2):
            for p in T.serial(4):
                T.copy(A[k, p * 16:p * 16 + 16, :], a[p // 2 * 16:p // 2 * 16 + 16, :])
            T.gemm(a, b, c)
        T.copy(c, C)


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b = small(5, 64, 64), small(64, 64)
    tiles = np.concatenate([a[:, 16:32], a[:, 48:], np.ones((5, 32, 64))], 1).astype(np.float32)
    return {"A": a, "B": b}, {"C": (tiles @ b.astype(np.float32)).sum(0)}
