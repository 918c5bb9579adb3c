# what: older and lower-level spellings mean what today's do, and a tensor made while compiling has a shape
import logging

import tilelang.language as T
import tilelang.testing
import torch
from tilelang import quantize
from tvm import tir

sample = torch.randn(2, 16, device="cuda", dtype=torch.float16) * 2


@tilelang.testing.requires_cuda
@tilelang.testing.requires_cuda_compute_version_ge(8, 0)
@T.prim_func
def spell(A, Out):
    A = sample.numel()
    A: T.Tensor((A,), T.uint8)
    Out: T.Tensor((9, sample.shape[0] * sample.size(1)), T.float32)
    logging.getLogger(__name__).info("tracing")
    with T.Kernel(1, threads=32):
        me = T.launch_thread("threadIdx.x", T.KernelLaunchFrame.Current().get_num_threads())
        Out[0, me] = T.shfl_sync(0xFFFFFFFF, A[me], 3)
        Out[1, me] = quantize._tir_packed_to_unsigned_convert("uint", 8)(4, A[me], me % 2, dtype=T.float16)
        Out[2, me] = quantize._tir_packed_to_signed_convert("uint", 8)(2, A[me], me % 4, dtype=T.float16)
        Out[3, me] = quantize._tir_packed_int_to_int_convert("uint", 8)(4, A[me], me % 2, dtype=T.int8)
        Out[4, me] = tir.call_intrin("float32", tir.op.Op.get("tir.floor"), A[me] / 4.0)
        Out[5, me] = T.nextafter(T.float32(me - 8), 4.0)
        half = torch.finfo(sample.dtype)
        limits = half.max + half.eps * 1024 + half.tiny * 2**15 + torch.iinfo(torch.int8).min
        Out[6, me] = T.isinf(T.float32(T.infinity(T.float8_e5m2))) * limits
        Out[7, T.Ramp(me // 2 * 2, 1, 2)] = A[T.Ramp(me // 2 * 2 - 3, 1, 2)]
        steps = T.alloc_var(T.int32)
        while True:
            steps += 1
            if A[me] >> steps == 0:
                break
        Out[8, me] = steps


def expect(np, rng):
    a, me = rng.integers(1, 256, 32), np.arange(32)
    nibbles = a >> me % 2 * 4 & 15
    fields = [nibbles, (a >> me % 4 * 2 & 3) - 2, (nibbles ^ 8) - 8]
    near = np.nextafter((me - 8).astype(np.float32), np.float32(4))
    rows = [a[[3] * 32], *fields, a // 4, near, me * 0 + 65379, a[me - 3], np.floor(np.log2(a)) + 1]
    return {"A": a.astype(np.uint8)}, {"Out": np.stack(rows).astype(np.float32)}
