"""Hand-scheduled tcgen05 kernels in forms that TileLang accepts. Each function gives a kernel, inputs and outputs.

TileLang frees tensor memory without waiting for the other warps to read it, so each kernel ends with a barrier.
"""

from functools import partial

import numpy as np
import tilelang.language as T

rng = np.random.default_rng(0)


def matrix(*shape):
    return rng.integers(-3, 4, shape).astype(np.float32)


def looped(dtype, n, block_k, transpose_a, transpose_b):
    m, k, sum_dtype = 128, 3 * block_k, "int32" if dtype == "int8" else "float32"
    a_shape, b_shape = (k, m) if transpose_a else (m, k), (n, k) if transpose_b else (k, n)

    @T.prim_func
    def gemm(A: T.Tensor(a_shape, dtype), B: T.Tensor(b_shape, dtype), C: T.Tensor((m, n), sum_dtype)):
        with T.Kernel(1, threads=128):
            left = T.alloc_shared((block_k, m) if transpose_a else (m, block_k), dtype)
            right = T.alloc_shared((n, block_k) if transpose_b else (block_k, n), dtype)
            total = T.alloc_tmem((m, n), sum_dtype)
            result = T.alloc_fragment((m, n), sum_dtype)
            loaded = T.alloc_barrier(128)
            done = T.alloc_barrier(1)
            for step in T.serial(3):
                at = step * block_k
                T.tma_copy(A[at, 0] if transpose_a else A[0, at], left, barrier=loaded)
                T.tma_copy(B[0, at] if transpose_b else B[at, 0], right, barrier=loaded)
                T.mbarrier_arrive(loaded)
                T.mbarrier_wait_parity(loaded, step % 2)
                T.tcgen05_gemm(left, right, total, transpose_a, transpose_b, clear_accum=step == 0, mbar=done)
                T.mbarrier_wait_parity(done, step % 2)
            T.copy(total, result)
            T.sync_threads()
            T.copy(result, C)

    a, b = matrix(m, k), matrix(k, n)
    return gemm, {"A": a.T if transpose_a else a, "B": b.T if transpose_b else b}, {"C": a @ b}


def paired():
    @T.prim_func
    def gemm(A: T.Tensor((256, 64), "float16"), B: T.Tensor((64, 128), "float16"), C: T.Tensor((256, 128), "float32")):
        with T.ClusterKernel(2, threads=128, cluster_dims=2) as block:
            left = T.alloc_shared((128, 64), "float16")
            right = T.alloc_shared((64, 64), "float16")
            total = T.alloc_tmem((128, 128), "float32")
            result = T.alloc_fragment((128, 128), "float32")
            loaded = T.alloc_cluster_barrier(64)
            done = T.alloc_cluster_barrier(1)
            thread = T.get_thread_binding()
            if thread < 32:
                T.tma_copy(A[block * 128, 0], left, barrier=loaded)
                T.tma_copy(B[0, block * 64], right, barrier=loaded)
                T.mbarrier_arrive(loaded, 0)
            elif thread < 64 and T.block_rank_in_cluster() == 0:
                T.mbarrier_wait_parity(loaded, 0)
                T.tcgen05_gemm(left, right, total, clear_accum=True, mbar=done, use_2cta=True)
            T.mbarrier_wait_parity(done, 0)
            T.copy(total, result)
            T.sync_threads()
            T.copy(result, C[block * 128, 0])

    a, b = matrix(256, 64), matrix(64, 128)
    return gemm, {"A": a, "B": b}, {"C": a @ b}


def with_a_in_tensor_memory():
    @T.prim_func
    def gemm(A: T.Tensor((128, 64), "float16"), B: T.Tensor((64, 64), "float16"), C: T.Tensor((128, 64), "float32")):
        with T.Kernel(1, threads=128):
            held = T.alloc_fragment((128, 64), "float16")
            left = T.alloc_tmem((128, 64), "float16")
            right = T.alloc_shared((64, 64), "float16")
            total = T.alloc_tmem((128, 64), "float32")
            result = T.alloc_fragment((128, 64), "float32")
            done = T.alloc_barrier(1)
            T.copy(A, held)
            T.copy(held, left)
            T.copy(B, right)
            T.sync_threads()
            T.tcgen05_gemm(left, right, total, clear_accum=True, mbar=done)
            T.mbarrier_wait_parity(done, 0)
            T.copy(total, result)
            T.sync_threads()
            T.copy(result, C)

    a, b = matrix(128, 64), matrix(64, 64)
    return gemm, {"A": a, "B": b}, {"C": a @ b}


def block_scaled():
    @T.prim_func
    def gemm(A: T.Tensor((128, 128), "float8_e4m3fn"), B: T.Tensor((256, 128), "float8_e4m3fn"),
             ScaleA: T.Tensor((128,), "uint32"), ScaleB: T.Tensor((256,), "uint32"),
             C: T.Tensor((128, 256), "float32")):
        with T.Kernel(1, threads=128):
            left = T.alloc_shared((128, 128), "float8_e4m3fn")
            right = T.alloc_shared((256, 128), "float8_e4m3fn")
            scale_a = T.alloc_shared((128,), "uint32")
            scale_b = T.alloc_shared((256,), "uint32")
            total = T.alloc_tmem((128, 256), "float32")
            of_a = T.alloc_tmem((128, 4), "uint32")
            of_b = T.alloc_tmem((128, 8), "uint32")
            result = T.alloc_fragment((128, 256), "float32")
            done = T.alloc_barrier(1)
            T.copy(A, left)
            T.copy(B, right)
            T.copy(ScaleA, scale_a)
            T.copy(ScaleB, scale_b)
            T.sync_threads()
            if T.get_thread_binding() < 32:
                T.tcgen05_sf_warp_transpose(scale_a)
                T.tcgen05_sf_warp_transpose(scale_b)
                T.fence_proxy_async()
                T.sync_warp()
                T.tcgen05_cp_warpx4(scale_a, of_a)
                T.tcgen05_cp_warpx4(scale_b, of_b)
                T.tcgen05_gemm_blockscaled(left, right, total, of_a, of_b, transpose_B=True, clear_accum=True,
                                           mbar=done, k_start=0, sf_a_granularity_k=32, sf_b_granularity_k=32)
            T.mbarrier_wait_parity(done, 0)
            T.copy(total, result)
            T.sync_threads()
            T.copy(result, C)

    a, b = matrix(128, 128), matrix(256, 128)
    exponents = rng.integers(125, 130, (384, 4), dtype=np.uint8)
    scales, words = np.exp2(exponents - 127.0).repeat(32, axis=1), exponents.view(np.uint32).ravel()
    inputs = {"A": a, "B": b, "ScaleA": words[:128], "ScaleB": words[128:]}
    return gemm, inputs, {"C": (a * scales[:128]) @ (b * scales[128:]).T}


# The loops have each type, each width of swizzle and each way in which an operand can lie.
PROBLEMS = {
    "float16": partial(looped, "float16", 128, 64, False, True),
    "float16, both across K": partial(looped, "float16", 64, 32, True, False),
    "bfloat16, 32-byte swizzle": partial(looped, "bfloat16", 256, 16, False, True),
    "bfloat16, B across K": partial(looped, "bfloat16", 32, 64, False, False),
    "e4m3": partial(looped, "float8_e4m3fn", 128, 128, False, True),
    "e5m2, both across K": partial(looped, "float8_e5m2", 128, 64, True, False),
    "int8": partial(looped, "int8", 64, 32, False, True),
    "a CTA pair": paired,
    "A in tensor memory": with_a_in_tensor_memory,
    "block scales": block_scaled,
}
