# what: Two tiles are filled page by page in one loop, and a third by two copies side by side.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(Q: T.Tensor((64, 64), F16), K: T.Tensor((24, 16, 64), F16), V: T.Tensor((24, 16, 64), F16),
         Pages: T.Tensor((2, 20), "int32"), C: T.Tensor((2, 64, 64), F32)):
    with T.Kernel(2, threads=128) as block:
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        q = T.alloc_shared((64, 64), F16)
        T.clear(c)
        for k in T.Pipelined(5, num_stages=2):
            for p in T.serial(4):
                page = Pages[block, k * 4 + p]
                T.copy(K[page, :, :], a[p * 16:p * 16 + 16, :])
                T.copy(V[page, :, :], b[p * 16:p * 16 + 16, :])
            T.copy(Q[32:64, :], q[0:32, :])
            T.copy(Q[0:32, :], q[32:64, :])
            T.gemm(a, b, c)
            T.gemm(q, b, c)
        T.copy(c, C[block, :, :])


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    q, k, v, pages = small(64, 64), small(24, 16, 64), small(24, 16, 64), rng.integers(0, 24, (2, 20)).astype(np.int32)
    a, b = (cache[pages].reshape(2, 5, 64, 64).astype(np.float32) for cache in (k, v))
    return {"Q": q, "K": k, "V": v, "Pages": pages}, {"C": ((a + np.roll(q, 32, 0)) @ b).sum(1)}
