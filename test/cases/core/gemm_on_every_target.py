# what: a plain pipelined product with ragged edges is right on every target
# arch: sm_75 sm_80 sm_86 sm_87 sm_89 sm_90a sm_100 sm_100a sm_103 sm_103a sm_120 sm_120a
import tilelang.language as T

M, N, K = 100, 72, 104


@T.prim_func
def gemm(A: T.Tensor((M, K), T.float16), B: T.Tensor((K, N), T.float16), C: T.Tensor((M, N), T.float32)):
    with T.Kernel(2, 2, threads=128) as (bx, by):
        left = T.alloc_shared((64, 32), T.float16)
        right = T.alloc_shared((32, 64), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        T.clear(total)
        for k in T.Pipelined(T.ceildiv(K, 32), num_stages=3):
            T.copy(A[by * 64, k * 32], left)
            T.copy(B[k * 32, bx * 64], right)
            T.gemm(left, right, total)
        T.copy(total, C[by * 64, bx * 64])


def expect(np, rng):
    a = rng.integers(-4, 5, (100, 104)).astype(np.float16)
    b = rng.integers(-4, 5, (104, 72)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.astype(np.float32)}
