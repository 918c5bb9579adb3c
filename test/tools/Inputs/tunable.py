import tilelang
import tilelang.language as T


def doubling(width, flaw=None, dtype="float32"):
    @T.prim_func
    def kernel(A: T.Tensor((64,), dtype), B: T.Tensor((64,), dtype)):
        with T.Kernel(64 // width, threads=32) as part:
            tile = T.alloc_shared((1 << 20 if flaw == "huge" else width,), dtype)
            for j in T.Parallel(width):
                tile[j] = A[part * width + j]
            if flaw == "trap":
                T.device_assert(tile[0] > 2)
            if flaw == "hang":
                while tile[0] < 2:
                    T.atomic_add(B[0], 0)
            for j in T.Parallel(width):
                B[0 if flaw == "race" else part * width + j] = tile[j] * (2.1 if flaw == "wrong" else 2)

    return kernel


def plain(width=32, flaw=None):
    return doubling(width, flaw)


def configurations(N):
    return [{"width": 16, "flaw": "huge", "policy": T.GemmWarpPolicy.Square, "dtype": T.float32}] + [
        {"width": width, "flaw": None, "policy": T.GemmWarpPolicy.FullRow, "dtype": T.float32} for width in (N, 8)]


@tilelang.autotune(configs=configurations)
@tilelang.jit
def tuned(N, width, flaw, policy, dtype):
    assert policy != T.GemmWarpPolicy.FullCol
    return doubling(width, flaw, dtype)


def nested():
    @tilelang.autotune(configs=[{"width": 4}, {"width": 2}])
    @tilelang.jit
    def inner(width=None):
        return doubling(width)

    return inner()


def padded(factor=1):
    @T.prim_func
    def kernel(A: T.Tensor((2, 4), "float32"), B: T.StridedTensor((2, 4), (8, 1), "float32")):
        with T.Kernel(1, threads=8):
            for i, j in T.Parallel(2, 4):
                B[i, j] = A[i, j] * factor

    return kernel
