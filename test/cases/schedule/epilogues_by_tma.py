# what: An accumulator is stored under a mask, and added to a ragged tensor through a shared tile.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((192, 64), F16), B: T.Tensor((64, 64), F16), Masked: T.Tensor((192, 64), F16),
         Sums: T.Tensor((50, 60), F32), rows: T.int32):
    with T.Kernel(3, threads=128) as block:
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        staged = T.alloc_shared((64, 64), F32)
        T.copy(A[block * 64, 0], a)
        T.copy(B, b)
        T.gemm(a, b, c, clear_accum=True)
        for i, j in T.Parallel(64, 64):
            if block * 64 + i < rows:
                Masked[block * 64 + i, j] = c[i, j]
        T.copy(c, staged)
        T.atomic_add(Sums[0, 0], staged)


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b = small(192, 64), small(64, 64)
    product, sums = a.astype(np.float32) @ b, np.ones((50, 60), np.float32)
    inputs = {"A": a, "B": b, "Masked": np.full((192, 64), 9, np.float16), "Sums": sums, "rows": 100}
    masked = np.where(np.arange(192)[:, None] < 100, product, 9).astype(np.float16)
    return inputs, {"Masked": masked, "Sums": sums + product.reshape(3, 64, 64).sum(0)[:50, :60]}
