# what: A descriptor from T.create_tma_descriptor serves T.tma_load, with a swizzle and a dynamic extent, and CUDA C.
# arch: sm_90a
import tilelang.language as T
from tilelang.layout import make_swizzled_layout

FLOAT16, SWIZZLE_128B = 6, 3
SOURCE = r"""
__device__ void fetch(const CUtensorMap& map, uint64_t* barrier, void* tile, int x, int y) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];"
               :: "r"((uint32_t)__cvta_generic_to_shared(tile)), "l"(&map),
                  "r"((uint32_t)__cvta_generic_to_shared(barrier)), "r"(x), "r"(y) : "memory");
}
"""
rows = T.dynamic("rows")


@T.prim_func
def main(X: T.Tensor((rows, 128), T.float16), Y: T.Tensor((2, 16, 64), T.float16)):
    with T.Kernel(1, threads=128, prelude=SOURCE):
        swizzled = T.alloc_shared((16, 64), T.float16)
        plain = T.alloc_shared((16, 64), T.float16)
        T.annotate_layout({swizzled: make_swizzled_layout(swizzled)})
        landed = T.alloc_barrier(1)
        geometry = FLOAT16, 2, X.data, 128, rows, 2, 256, 64, 16, 1, 1
        if T.get_thread_binding() == 0:
            T.mbarrier_arrive_expect_tx(landed, 2 * 16 * 64 * 2)
            descriptor = T.create_tma_descriptor(*geometry, 0, SWIZZLE_128B, 2, 0)
            T.tma_load(descriptor, landed[0], T.access_ptr(swizzled, "w"), 64, 8, 0)
            descriptor = T.create_tma_descriptor(*geometry, 0, 0, 2, 0)
            T.call_extern("handle", "fetch", descriptor, T.address_of(landed[0]), T.access_ptr(plain, "w"), 0, 1)
        T.mbarrier_wait_parity(landed, 0)
        T.copy(swizzled, Y[0, :, :])
        T.copy(plain, Y[1, :, :])


def expect(np, rng):
    x = rng.standard_normal((20, 128)).astype(np.float16)
    return {"X": x}, {"Y": np.stack([np.pad(x[8:, 64:], ((0, 4), (0, 0))), x[1:17, :64]])}
