# what: a producer loads 4-bit floats into an unpacked tile, and another warp multiplies them with 8-bit ones
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def main(
    A: T.Tensor((128, 256), T.float4_e2m1fn), B: T.Tensor((64, 256), T.float8_e4m3fn), C: T.Tensor((128, 64), T.float32)
):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((2, 128, 128), T.float4_e2m1_unpacked)
        b = T.alloc_shared((2, 64, 128), T.float8_e4m3fn)
        sums = T.alloc_tmem((128, 64), T.float32)
        loaded, done = T.alloc_barrier([1, 1]), T.alloc_barrier([1, 1])
        me = T.get_thread_binding()
        if me < 64:
            for k in T.serial(2):
                T.tma_copy(A[:, k * 128 : k * 128 + 128], a[k, :, :], barrier=loaded[k])
                T.tma_copy(B[:, k * 128 : k * 128 + 128], b[k, :, :], barrier=loaded[k])
                if me == 0:
                    T.mbarrier_arrive(loaded[k])
        elif me < 96:
            for k in T.serial(2):
                T.mbarrier_wait_parity(loaded[k], 0)
                T.tcgen05_gemm(a[k, :, :], b[k, :, :], sums, transpose_B=True, clear_accum=k == 0, mbar=done[k])
        elif me >= 128:
            T.mbarrier_wait_parity(done[1], 0)
            T.copy(sums, C)


def expect(np, rng):
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
    packed, b = rng.integers(0, 256, (128, 128), dtype=np.uint8), rng.integers(-4, 5, (64, 256)).astype(np.float32)
    a = np.concatenate([values, -values])[np.stack([packed & 15, packed >> 4], -1).reshape(128, 256)]
    return {"A": packed, "B": b}, {"C": a @ b.T}
