# what: where a persistent block's first tile is peeled off, a loop within it still gets its barriers
# arch: sm_90a
# args: --limit num_sms=1 --limit max_shared_memory_per_block=24576
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((512, 16), "float16"), X: T.Tensor((512, 16), "float32"), Picked: T.Tensor((4,), "int32"),
         First: T.Tensor((507, 24), "float32"), C: T.Tensor((504, 32), "float32"), Last: T.Tensor((512,), "float32")):
    with T.Kernel(4, threads=256) as bx:
        a, small = T.alloc_shared((128, 16), "float16"), T.alloc_shared((128, 16), "float16")
        c = T.alloc_fragment((128, 32), "float32")
        T.copy(First[bx * 128, 0], c)
        T.copy(A[bx * 128, 0], a)
        for i, j in T.Parallel(128, 16):
            small[i, j] = T.min(T.cast(a[i, j], "float32"), 1)
        T.gemm(small, a[0:16, :], c[:, 0:16], transpose_B=True, policy=T.GemmWarpPolicy.FullCol)
        for k in range(4):
            for i, j in T.Parallel(128, 16):
                if j == Picked[k]:
                    Last[bx * 128 + i] = X[k * 128 + i, j]
        T.copy(c, C[bx * 128, 0])


def expect(np, rng):
    a, x = rng.integers(-2, 3, (4, 128, 16)).astype(np.float16), rng.standard_normal((512, 16)).astype(np.float32)
    first = rng.integers(-9, 9, (507, 24)).astype(np.float32)
    c = np.pad(first, ((0, 5), (0, 8)))
    c[:, :16] += (np.minimum(a, 1).astype(np.float32) @ a[:, :16].transpose(0, 2, 1)).reshape(512, 16)
    return ({"A": a.reshape(512, 16), "X": x, "Picked": np.int32([15, 0, 9, 3]), "First": first},
            {"C": c[:504], "Last": np.tile(x[384:, 3], 4)})
