# what: mma.sync clears, under a condition, what wgmma has summed; ptxas crashes if a branch does that
import tilelang.language as T


@T.prim_func
def both(A: T.Tensor((64, 32), T.float16), B: T.Tensor((32, 24), T.float16), Bt: T.Tensor((24, 32), T.float16),
         C: T.Tensor((2, 64, 24), T.float32)):
    with T.Kernel(2, threads=128) as block:
        a = T.alloc_shared((64, 32), T.float16)
        b = T.alloc_shared((32, 24), T.float16)
        bt = T.alloc_shared((24, 32), T.float16)
        c = T.alloc_fragment((64, 24), T.float32)
        T.copy(A, a)
        T.copy(B, b)
        T.copy(Bt, bt)
        T.copy(C[block, 0, 0], c)
        T.gemm(a, bt, c, transpose_B=True)
        T.gemm(a, b, c, clear_accum=block == 0)
        T.copy(c, C[block, 0, 0])


def expect(np, rng):
    a, b, bt, c = (rng.integers(-2, 3, s).astype(np.float32) for s in ((64, 32), (32, 24), (24, 32), (2, 64, 24)))
    inputs = {"A": a.astype(np.float16), "B": b.astype(np.float16), "Bt": bt.astype(np.float16), "C": c}
    return inputs, {"C": np.stack([a @ b, c[1] + a @ bt.T + a @ b])}
