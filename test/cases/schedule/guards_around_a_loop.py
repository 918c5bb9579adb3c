# what: A wait for the kernel before, a guard on the thread and a tile changed in place keep the producer.
# arch: sm_90a
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((64, 320), F16), B: T.Tensor((320, 64), F16), First: T.Tensor((32,), F16),
         C: T.Tensor((64, 64), F32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        T.pdl_sync()
        if T.get_thread_binding() < 32:
            for i in T.Parallel(32):
                First[i] = B[0, i]
        T.clear(c)
        for k in T.Pipelined(5, num_stages=2):
            T.copy(A[0, k * 64], a)
            T.copy(B[k * 64, 0], b)
            for i, j in T.Parallel(64, 64):
                a[i, j] = T.max(a[i, j], 0)
            T.gemm(a, b, c)
        T.copy(c, C)


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b = small(64, 320), small(320, 64)
    return {"A": a, "B": b}, {"First": b[0, :32], "C": np.maximum(a, 0).astype(np.float32) @ b}
