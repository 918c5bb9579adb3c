# what: Partial sums are scaled by a shared tile of row factors, past an author's barrier, for 0, 2 and 6 steps.
# args: --limit num_sms=2
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((6, 100, 32), F16), B: T.Tensor((6, 32, 64), F16), ScaleA: T.Tensor((100, 6), F32),
         ScaleB: T.Tensor((6,), F32), C: T.Tensor((3, 100, 64), F32)):
    with T.Kernel(3, threads=256) as block:
        a = T.alloc_shared((128, 32), F16)
        b = T.alloc_shared((32, 64), F16)
        scale = T.alloc_shared((128,), F32)
        part = T.alloc_fragment((128, 64), F32)
        total = T.alloc_fragment((128, 64), F32)
        T.clear(total)
        for step in T.Pipelined((block * block + block) // 2 * 2, num_stages=3):
            T.copy(A[step, 0, 0], a)
            T.copy(B[step, 0, 0], b)
            for i in T.Parallel(128):
                scale[i] = ScaleA[i, step] * ScaleB[step]
            T.sync_threads()
            T.gemm(a, b, part, clear_accum=True)
            for i, j in T.Parallel(128, 64):
                total[i, j] += part[i, j] * scale[i]
        T.copy(total, C[block, 0, 0])


def expect(np, rng):
    a, b, scale_a, scale_b = (rng.integers(-2, 3, shape).astype(np.float32)
                              for shape in ((6, 100, 32), (6, 32, 64), (100, 6), (6,)))
    parts = a @ b * (scale_a * scale_b).T[:, :, None]
    inputs = {"A": a.astype(np.float16), "B": b.astype(np.float16), "ScaleA": scale_a, "ScaleB": scale_b}
    return inputs, {"C": np.stack([parts[:steps].sum(0) for steps in (0, 2, 6)])}
