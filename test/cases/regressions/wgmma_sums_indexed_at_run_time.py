# what: an accumulator that is indexed at run time cannot stay in registers while wgmma runs
import tilelang.language as T


@T.prim_func
def pick(A: T.Tensor((64, 32), T.float16), C: T.Tensor((4, 64, 16), T.float32)):
    with T.Kernel(4, threads=128) as block:
        a = T.alloc_shared((64, 32), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, c, transpose_B=True, clear_accum=True)
        T.copy(c[:, block * 16 : block * 16 + 16], C[block, :, :])


def expect(np, rng):
    a = rng.integers(-2, 3, (64, 32)).astype(np.float32)
    return {"A": a.astype(np.float16)}, {"C": np.stack(np.split(a @ a.T, 4, axis=1))}
