# what: A producer waits at a gate for the tensor that its own block writes.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((2, 64, 128), F16), B: T.Tensor((128, 64), F16), Hidden: T.Tensor((2, 64, 128), F16),
         C: T.Tensor((2, 64, 64), F32)):
    with T.Kernel(2, threads=128) as block:
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        T.clear(c)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(A[block, 0, k * 64], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        for i, j in T.Parallel(64, 64):
            Hidden[block, i, j] = T.max(c[i, j], 0)
            Hidden[block, i, 64 + j] = T.min(c[i, j], 1)
        T.clear(c)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(Hidden[block, 0, k * 64], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C[block, :, :])


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b = small(2, 64, 128), small(128, 64)
    first = a.astype(np.float32) @ b
    return {"A": a, "B": b}, {"C": np.concatenate([np.maximum(first, 0), np.minimum(first, 1)], 2) @ b}
