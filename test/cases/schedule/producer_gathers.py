# what: Rows are gathered, and scales computed, beside a tile that TMA brings.
# args: --limit num_sms=2
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((100, 448), F16), Rows: T.Tensor((3, 64), "int32"), B: T.Tensor((448, 64), F16),
         Scales: T.Tensor((64, 7), F32), C: T.Tensor((3, 64, 64), F32)):
    with T.Kernel(3, threads=128) as block:
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        scale = T.alloc_shared((64,), F32)
        total = T.alloc_fragment((64, 64), F32)
        T.clear(total)
        for k in T.Pipelined(7, num_stages=2):
            for i, j in T.Parallel(64, 64):
                a[i, j] = A[Rows[block, i], k * 64 + j]
            T.copy(B[k * 64, 0], b)
            for i in T.Parallel(64):
                scale[i] = Scales[i, k] * 2
            T.gemm(a, b, c, clear_accum=True)
            for i, j in T.Parallel(64, 64):
                total[i, j] += c[i, j] * scale[i]
        T.copy(total, C[block, :, :])


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b, scales = small(100, 448), small(448, 64), small(64, 7).astype(np.float32)
    rows = rng.integers(-1, 100, (3, 64)).astype(np.int32)
    gathered = np.where(rows[..., None] < 0, 0, a[rows]) * (2 * scales).repeat(64, 1)
    return {"A": a, "Rows": rows, "B": b, "Scales": scales}, {"C": gathered @ b.astype(np.float32)}
