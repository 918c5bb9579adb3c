# what: --fmad=false rounds a product before it is added, and -ftz=true flushes denormals.
import tilelang
import tilelang.language as T


@tilelang.jit(compile_flags=["-O3", "--fmad=false -ftz true", "-Xptxas", "-v", "--maxrregcount=128"])
def make():
    @T.prim_func
    def main(X: T.Tensor((4,), T.float32), Y: T.Tensor((2,), T.float32)):
        with T.Kernel(1, threads=1):
            Y[0] = X[0] * X[0] + X[1]
            Y[1] = X[2] * X[3]

    return main


def expect(np, rng):
    x = np.array([1 + 2.0**-12, -1 - 2.0**-11, 2.0**-100, 2.0**-30], np.float32)
    return {"X": x}, {"Y": np.zeros(2, np.float32)}
