# what: half of a float32 tile in tensor memory holds a bfloat16 operand, through a view
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def main(
    X: T.Tensor((128, 64), T.float32),
    P: T.Tensor((128, 64), T.bfloat16),
    V: T.Tensor((64, 64), T.bfloat16),
    Out: T.Tensor((128, 64), T.float32),
    Kept: T.Tensor((128, 32), T.float32),
):
    with T.Kernel(1, threads=128):
        scores, sums = T.alloc_tmem((128, 64), T.float32), T.alloc_tmem((128, 64), T.float32)
        halves = T.view(scores, (128, 128), T.bfloat16)
        v = T.alloc_shared((64, 64), T.bfloat16)
        T.copy(V, v)
        T.copy(X, scores)
        T.copy(P, halves[:, 64:128])
        T.gemm(halves[:, 64:128], v, sums, clear_accum=True)
        T.copy(sums, Out)
        T.copy(scores[:, 0:32], Kept)


def expect(np, rng):
    x, p, v = (rng.integers(-4, 5, (rows, 64)).astype(np.float32) for rows in (128, 128, 64))
    return {"X": x, "P": p, "V": v}, {"Out": p @ v, "Kept": x[:, :32]}
