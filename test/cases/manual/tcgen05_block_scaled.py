# what: each 32 of A's K and each 64 of B's have a power-of-two scale
# arch: sm_100a
import tilelang.language as T

FP8 = T.float8_e4m3fn


@T.prim_func
def gemm(
    A: T.Tensor((128, 128), FP8),
    B: T.Tensor((256, 128), FP8),
    Scales: T.Tensor((384,), T.uint32),
    C: T.Tensor((128, 256), T.float32),
):
    with T.Kernel(1, threads=128):
        left = T.alloc_shared((128, 128), FP8)
        right = T.alloc_shared((256, 128), FP8)
        scales = T.alloc_shared((384,), T.uint32)
        total = T.alloc_tmem((128, 256), T.float32)
        of_a = T.alloc_tmem((128, 4), T.uint32)
        of_b = T.alloc_tmem((128, 8), T.uint32)
        done = T.alloc_barrier(1)
        T.copy(A, left)
        T.copy(B, right)
        T.copy(Scales, scales)
        if T.get_warp_idx() == 1:
            T.tcgen05_sf_warp_transpose(scales)
        T.tcgen05_cp_warpx4(scales[:128], of_a)
        T.tcgen05_cp_warpx4(scales[128:], of_b)
        depths = {"k_start": 128, "sf_a_granularity_k": 32, "sf_b_granularity_k": 64}
        T.tcgen05_gemm_blockscaled(left, right, total, of_a, of_b, False, True, True, mbar=done, **depths)
        T.mbarrier_wait_parity(done, 0)
        T.copy(total, C)


def expect(np, rng):
    a = rng.integers(-4, 5, (128, 128)).astype(np.float32)
    b = rng.integers(-4, 5, (256, 128)).astype(np.float32)
    exponents = rng.integers(125, 130, (384, 4), dtype=np.uint8)
    scales = np.exp2(exponents.astype(np.float32) - 127)
    product = (a * scales[:128].repeat(32, axis=1)) @ (b * scales[128:, 2:].repeat(64, axis=1)).T
    return {"A": a, "B": b, "Scales": exponents.view(np.uint32).ravel()}, {"C": product}
