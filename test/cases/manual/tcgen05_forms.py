# what: products into tensor memory, for each kind of operand and each way of storing it
# arch: sm_100a
import tilelang.language as T

M, N, K = 128, 64, 64


@T.macro
def product(A, B, C, dtype, sum_dtype, transpose_a, transpose_b):
    left = T.alloc_shared((K, M) if transpose_a else (M, K), dtype)
    right = T.alloc_shared((N, K) if transpose_b else (K, N), dtype)
    total = T.alloc_tmem((M, N), sum_dtype)
    done = T.alloc_barrier(1)
    for i, k in T.Parallel(M, K):
        left[(k, i) if transpose_a else (i, k)] = A[i, k]
    for k, j in T.Parallel(K, N):
        right[(j, k) if transpose_b else (k, j)] = B[k, j]
    T.tcgen05_gemm(left, right, total, transpose_a, transpose_b, clear_accum=True, mbar=done)
    T.mbarrier_wait_parity(done, 0)
    T.copy(total, C)


@T.prim_func
def products(A: T.Tensor((M, K), T.float32), B: T.Tensor((K, N), T.float32), C: T.Tensor((7, M, N), T.float32)):
    with T.Kernel(1, threads=128):
        product(A, B, C[0, :, :], T.float16, T.float32, False, True)
        product(A, B, C[1, :, :], T.float16, T.float32, True, False)
        product(A, B, C[2, :, :], T.bfloat16, T.float32, False, False)
        product(A, B, C[3, :, :], T.float32, T.float32, False, True)
        product(A, B, C[4, :, :], T.float8_e4m3fn, T.float32, False, True)
        product(A, B, C[5, :, :], T.float8_e5m2, T.float32, True, False)
        product(A, B, C[6, :, :], T.int8, T.int32, False, True)


def expect(np, rng):
    a = rng.integers(-4, 5, (128, 64)).astype(np.float32)
    b = rng.integers(-4, 5, (64, 64)).astype(np.float32)
    return {"A": a, "B": b}, {"C": np.stack([a @ b] * 7)}
