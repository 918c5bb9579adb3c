# what: a while loop with a GEMM may load rows of an odd pitch
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((64, 127), T.float16), B: T.Tensor((128, 32), T.float16), C: T.Tensor((64, 32), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 32), T.float16)
        b = T.alloc_shared((32, 32), T.float16)
        total = T.alloc_fragment((64, 32), T.float32)
        T.clear(total)
        k = T.alloc_var(T.int32, init=0)
        while k < 4:
            T.copy(A[0, k * 32], a)
            T.copy(B[k * 32, 0], b)
            T.gemm(a, b, total)
            k += 1
        for step in T.Pipelined(4, num_stages=2):
            T.copy(A[0, step * 32], a)
            T.copy(B[step * 32, 0], b)
            T.gemm(a, b, total)
        T.copy(total, C)


def expect(np, rng):
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in [(64, 127), (128, 32)])
    return {"A": a, "B": b}, {"C": 2 * a.astype(np.float32) @ b[:127].astype(np.float32)}
