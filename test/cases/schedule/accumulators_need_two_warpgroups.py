# what: Two accumulators of 128 x 128, which 128 threads cannot hold, are shared among 256.
# arch: sm_90a
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((3, 128, 32), F16), B: T.Tensor((3, 32, 128), F16), Scale: T.Tensor((3, 128), F32),
         C: T.Tensor((128, 128), F32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 32), F16)
        b = T.alloc_shared((32, 128), F16)
        part = T.alloc_fragment((128, 128), F32)
        total = T.alloc_fragment((128, 128), F32)
        T.clear(part)
        T.clear(total)
        for step in T.Pipelined(3, num_stages=2):
            T.copy(A[step, :, :], a)
            T.copy(B[step, :, :], b)
            T.gemm(a, b, part)
            for i, j in T.Parallel(128, 128):
                total[i, j] += part[i, j] * Scale[step, i]
            T.clear(part)
        T.copy(total, C)


def expect(np, rng):
    a, b, scale = (rng.integers(-2, 3, shape).astype(np.float32) for shape in ((3, 128, 32), (3, 32, 128), (3, 128)))
    inputs = {"A": a.astype(np.float16), "B": b.astype(np.float16), "Scale": scale}
    return inputs, {"C": (a @ b * scale[:, :, None]).sum(0)}
