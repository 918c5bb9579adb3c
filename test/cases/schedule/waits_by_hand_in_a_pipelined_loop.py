# what: a loop whose author only waits for GEMMs, or names a barrier of the whole block, still gets a producer
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128, 256), "float16"), B: T.Tensor((256, 64), "float16"), C: T.Tensor((128, 64), "float32")):
    with T.Kernel(1, threads=256):
        a, b = T.alloc_shared((128, 64), "float16"), T.alloc_shared((64, 64), "float16")
        first, second = T.alloc_fragment((128, 64), "float32"), T.alloc_fragment((128, 64), "float32")
        staged = T.alloc_shared((128, 64), "float32")
        T.clear(second)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, 64 * k], a)
            T.copy(B[64 * k, 0], b)
            T.wgmma_gemm(a, b, first, clear_accum=True, policy=T.GemmWarpPolicy.FullRow)
            T.wgmma_gemm(a, b, second, policy=T.GemmWarpPolicy.FullRow)
            T.wait_wgmma(1)
            for i, j in T.Parallel(128, 64):
                first[i, j] *= k
            T.wait_wgmma(0)
            for i, j in T.Parallel(128, 64):
                second[i, j] += first[i, j]
        T.copy(second, staged)
        T.sync_threads(3, 256)
        for i, j in T.Parallel(128, 64):
            C[i, j] = staged[127 - i, j]


def expect(np, rng):
    a, b = rng.integers(-4, 5, (128, 256)).astype(np.float16), rng.integers(-4, 5, (256, 64)).astype(np.float16)
    weights = (1 + np.arange(256) // 64).astype(np.float32)
    return {"A": a, "B": b}, {"C": ((a * weights) @ b.astype(np.float32))[::-1].copy()}
