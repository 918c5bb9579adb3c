# what: Imported assembly may use unset or equal inputs as scratch registers, as it can under nvcc.
import tilelang.language as T

SOURCE = r"""
__device__ unsigned mix(unsigned x) {
  unsigned y, unset, also_unset, zero = 0, also_zero = 0;
  asm volatile(
      "shl.b32 %2, %1, 4; shr.b32 %3, %1, 1; add.u32 %4, %2, %3; add.u32 %5, %1, 7;"
      "xor.b32 %0, %4, %5;"
      : "=r"(y) : "r"(x), "r"(unset), "r"(also_unset), "r"(zero), "r"(also_zero));
  return y;
}
"""


@T.prim_func
def main(B: T.Tensor((64,), "uint32")):
    with T.Kernel(1, threads=32):
        T.import_source(SOURCE)
        for i in T.Parallel(64):
            B[i] = T.call_extern("uint32", "mix", T.uint32(i))


def expect(np, rng):
    x = np.arange(64, dtype=np.uint32)
    return {}, {"B": ((x << 4) + (x >> 1)) ^ (x + 7)}
