# what: an explicit wgmma that one warp cannot issue is refused
# arch: sm_90a
# error: wgmma_gemm cannot do this GEMM
import tilelang.language as T


@T.prim_func
def product(A: T.Tensor((32, 32), T.float16), C: T.Tensor((32, 32), T.float32)):
    with T.Kernel(1, threads=32):
        tile = T.alloc_shared((32, 32), T.float16)
        total = T.alloc_fragment((32, 32), T.float32)
        T.copy(A, tile)
        T.wgmma_gemm(tile, tile, total, clear_accum=True)  # <- here
        T.wait_wgmma(0)
        T.copy(total, C)
