# what: a wgmma of 256 columns is cut in two where the block's other threads leave it too few registers
# arch: sm_90a
import tilelang.language as T

Result = T.Tensor((64, 256), T.float32)


@T.macro
def multiply(A, B, C):
    a = T.alloc_shared((64, 32), T.float16)
    b = T.alloc_shared((32, 256), T.float16)
    total = T.alloc_fragment((64, 256), T.float32)
    T.clear(total)
    for k in T.Pipelined(2, num_stages=2):
        T.copy(A[0, k * 32], a)
        T.copy(B[k * 32, 0], b)
        T.gemm(a, b, total, policy=T.GemmWarpPolicy.FullRow)
    T.copy(total, C)


@T.prim_func
def gemms(A: T.Tensor((64, 64), T.float16), B: T.Tensor((64, 256), T.float16), C: Result, D: Result, E: Result):
    with T.Kernel(1, threads=384):
        multiply(A, B, C)
    with T.Kernel(1, threads=512):
        with T.ws(1):
            multiply(A, B, D)
    with T.Kernel(1, threads=128):
        T.annotate_min_blocks_per_sm(4)
        multiply(A, B, E)


def expect(np, rng):
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in [(64, 64), (64, 256)])
    return {"A": a, "B": b}, dict.fromkeys("CDE", a.astype(np.float32) @ b.astype(np.float32))
