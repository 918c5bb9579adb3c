# what: a product of 64 rows into float16 sums is made with 128 rows of float32
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def product(A: T.Tensor((64, 64), T.float16), B: T.Tensor((32, 64), T.float16), C: T.Tensor((64, 32), T.float16)):
    with T.Kernel(1, threads=128):
        left, right = T.alloc_shared((64, 32), T.float16), T.alloc_shared((32, 32), T.float16)
        total = T.alloc_tmem((64, 32), T.float16)
        for k in T.serial(2):
            T.copy(A[0, k * 32], left)
            T.copy(B[0, k * 32], right)
            T.gemm(left, right, total, transpose_B=True, clear_accum=k == 0)
        T.copy(total, C)


def expect(np, rng):
    a, b = rng.integers(-4, 5, (64, 64)).astype(np.float16), rng.integers(-4, 5, (32, 64)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a @ b.T}
