# what: an element's partner is chosen by a test, and widened from bfloat16 under fast math
import tilelang
import tilelang.language as T


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def build():
    @T.prim_func
    def swap(X: T.Tensor((1024,), T.bfloat16), Y: T.Tensor((1024,), T.float32)):
        with T.Kernel(1, threads=128):
            for i, j in T.Parallel(128, 8):
                at = i * 8 + j
                column = at - at // 128 * 128
                partner = at - column + T.if_then_else(column < 64, column + 64, column - 64)
                Y[at] = T.float32(X[partner]) - T.float32(X[at])

    return swap


def expect(np, rng):
    x = rng.integers(-99, 99, 1024).astype(np.float32)
    return {"X": x}, {"Y": x[np.arange(1024) ^ 64] - x}
