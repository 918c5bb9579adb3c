# what: the variant for an empty K has no loop, and its idle tiles must not crowd out the epilogue's
# args: --limit max_shared_memory_per_block=20480
import tilelang.language as T

K = T.dynamic("k")


@T.prim_func
def gram(A: T.Tensor((K, 64), T.float16), B: T.Tensor((K, 64), T.float16), C: T.Tensor((64, 64), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        result = T.alloc_shared((64, 64), T.float32)
        T.clear(sums)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=2):
            T.copy(A[k * 64, 0], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, sums, transpose_A=True)
        T.copy(sums, result)
        T.copy(result, C)


def expect(np, rng):
    a, b = rng.integers(-2, 3, (2, 100, 64)).astype(np.float32)
    return {"A": a.astype(np.float16), "B": b.astype(np.float16)}, {"C": a.T @ b}
