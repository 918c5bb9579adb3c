# what: a producer warpgroup feeds a ring by TMA; the consumer keeps a product in flight and stores by TMA
# arch: sm_90a
import tilelang.language as T

M, N, K = 100, 128, 200
STEPS = (K + 31) // 32


@T.prim_func
def gemm(A: T.Tensor((M, K), T.float16), B: T.Tensor((K, N), T.float16), C: T.Tensor((M, N), T.float16)):
    with T.Kernel(2, 2, threads=256) as (bx, by):
        left = T.alloc_shared((3, 64, 32), T.float16)
        right = T.alloc_shared((3, 32, 64), T.float16)
        result = T.alloc_shared((64, 64), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        full = T.alloc_barrier([128] * 3)
        empty = T.alloc_barrier([128] * 3)
        with T.ws(1):
            T.set_max_nreg(40, 0)
            for k in T.serial(STEPS):
                T.barrier_wait(empty[k % 3], (k // 3 + 1) % 2)
                T.tma_copy(A[by * 64, k * 32], left[k % 3, :, :], barrier=full[k % 3])
                T.tma_copy(B[k * 32, bx * 64], right[k % 3, :, :], barrier=full[k % 3])
                T.barrier_arrive(full[k % 3])
        with T.ws(0):
            T.clear(total)
            for k in T.serial(STEPS):
                T.barrier_wait(full[k % 3], k // 3 % 2)
                T.wgmma_gemm(left[k % 3, :, :], right[k % 3, :, :], total)
                T.wait_wgmma(1)
                if k > 0:
                    T.barrier_arrive(empty[(k - 1) % 3])
            T.wait_wgmma(0)
            T.copy(total, result)
            T.tma_copy(result, C[by * 64, bx * 64])
            T.tma_store_wait()


def expect(np, rng):
    a = rng.integers(-2, 3, (100, 200)).astype(np.float16)
    b = rng.integers(-2, 3, (200, 128)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a @ b}
