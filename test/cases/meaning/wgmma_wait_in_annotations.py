# what: annotations={"wg_wait": 0} makes T.wgmma_mma wait for its product.
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 64), T.float16), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.wgmma_mma(a, a, c, False, False, T.GemmWarpPolicy.Square, True, {"wg_wait": 0})
        T.copy(c, C)


def expect(np, rng):
    a = rng.integers(-3, 4, (64, 64)).astype(np.float16)
    return {"A": a}, {"C": a.astype(np.float32) @ a.astype(np.float32)}
