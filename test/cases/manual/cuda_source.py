# what: CUDA C with templates, half precision, and inline PTX, on every kind of memory
# arch: sm_90a
import tilelang.language as T

PRELUDE = """
template <typename Packed, typename Half>
__device__ void unpack_nibbles(Packed* packed, Half* out, const int count = 8) {
  const uint bits = __vsub4(*reinterpret_cast<uint*>(packed), 0x01010101);
  for (int i = 0; i < count / 2; ++i) {
    uint pair;
    asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(pair) : "r"(bits >> 4 * i), "n"(0x000f000f), "n"(0x64006400));
    reinterpret_cast<half2*>(out)[i] = __hsub2(reinterpret_cast<half2&>(pair), half2(1024, 1024));
  }
}
"""
MIRROR = """
__device__ float mirrored(float* slots, half_t value) {
  slots[threadIdx.x] = value;
  __syncthreads();
  return slots[blockDim.x - 1 - threadIdx.x];
}
__device__ int count_and_double(int* calls, int value) {
  atomicAdd(calls, 1);
  return 2 * value;
}
"""


@T.prim_func
def unpack(A: T.Tensor((64, 4), T.uint8), B: T.Tensor((64, 8), T.float32), Calls: T.Tensor((1,), T.int32)):
    with T.Kernel(1, threads=64, prelude=PRELUDE):
        T.import_source(MIRROR)
        T.import_source(MIRROR)
        tx = T.get_thread_binding()
        values = T.alloc_local((8,), T.float16)
        slots = T.alloc_shared((64,), T.float32)
        T.call_extern("unpack_nibbles", T.access_ptr(A[tx, 0], "r"), values.data, 8, dtype=T.float16)
        for j in T.serial(7):
            B[tx, j] = T.call_extern("float32", "mirrored", slots.access_ptr("rw"), values[j])
        doubled = T.if_then_else(tx < 5, T.call_extern("int32", "count_and_double", T.address_of(Calls[0]), tx), 1)
        B[tx, 7] = T.call_pure_extern("float32", "fmaxf", values[7].astype(T.float32), 3.0) + doubled


def expect(np, rng):
    a = rng.integers(0, 256, (64, 4), dtype=np.uint8)
    values = ((a - 1).view(np.uint32) >> np.array([0, 16, 4, 20, 8, 24, 12, 28]) & 15).astype(np.float32)
    b = values[::-1].copy()
    b[:, 7] = np.maximum(values[:, 7], 3) + np.where(np.arange(64) < 5, 2 * np.arange(64), 1)
    return {"A": a, "Calls": np.zeros(1, np.int32)}, {"B": b, "Calls": np.array([5], np.int32)}
