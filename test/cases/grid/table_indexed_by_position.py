# what: resized tiles reach no position beyond the author's where it indexes a shared table
# arch: sm_90a
# args: --limit num_sms=6
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 512), "float16"), B: T.Tensor((256, 512), "float16"), Bias: T.Tensor((256,), "float32"),
         C: T.Tensor((64, 256), "float32")):
    with T.Kernel(2, threads=128) as bx:
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((128, 64), "float16")
        bias = T.alloc_shared((256,), "float32")
        c = T.alloc_fragment((64, 128), "float32")
        T.copy(Bias, bias)
        T.clear(c)
        for k in T.Pipelined(8, num_stages=2):
            T.copy(A[0, k * 64], a)
            T.copy(B[bx * 128, k * 64], b)
            T.gemm(a, b, c, transpose_B=True)
        for i, j in T.Parallel(64, 128):
            c[i, j] += bias[bx * 128 + j]
        T.atomic_add(C[0, bx * 128], c)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (rows, 512)).astype(np.float16) for rows in (64, 256))
    bias = rng.integers(-9, 9, 256).astype(np.float32)
    inputs = {"A": a, "B": b, "Bias": bias, "C": np.zeros((64, 256), np.float32)}
    return inputs, {"C": a.astype(np.float32) @ b.T + bias}
