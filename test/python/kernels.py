"""What the tests run. Importing this installs the stand-in, with an empty cache."""

import os
import tempfile

import tirc

CACHE = tempfile.TemporaryDirectory()
os.environ["TIRC_CACHE_DIR"] = CACHE.name
tirc.install()

import tilelang  # noqa: E402
import tilelang.language as T  # noqa: E402


def make_scale(n, factor=2.0, dtype="float32", block=32):
    @T.prim_func
    def main(A: T.Tensor((n,), dtype), B: T.Tensor((n,), dtype)):
        with T.Kernel(T.ceildiv(n, block), threads=block) as b:
            for i in T.Parallel(block):
                B[b * block + i] = A[b * block + i] * factor

    return main


scale = tilelang.jit(out_idx=[-1])(make_scale)
scale_into = tilelang.jit(make_scale)


@tilelang.jit
def add(A, B, alpha: T.float32, dtype=T.float32):
    rows, columns = T.const("rows, columns")
    A: T.Tensor[(rows, columns), dtype]
    B: T.Tensor[(rows, columns), dtype]
    C = T.empty((rows, columns), dtype)
    with T.Kernel(rows, threads=32) as row:
        for j in T.Parallel(columns):
            C[row, j] = A[row, j] + alpha * B[row, j]
    return C


@tilelang.autotune(configs=[{"block": 2048}, {"block": 32}, {"block": 64}], warmup=1, rep=2)
@tilelang.jit(out_idx=[1])
def tuned_scale(n, block=32):
    return make_scale(n, 3.0, block=block)


@tilelang.jit(out_idx=[1])
def reversed_bits(n):
    @T.prim_func
    def main(A: T.Tensor((n,), "int32"), B: T.Tensor((n,), "int32")):
        with T.Kernel(1, threads=32):
            T.import_source(
                "#include <algorithm>\n#include <cuda_fp16.h>\n#include <cuda/std/bit>\n"
                "__device__ int flip(int x) { return std::max<int>(__brev(x) >> 24, __half2int_rn(__half(0))); }"
            )
            for i in T.Parallel(n):
                B[i] = T.call_extern("int32", "flip", A[i])

    return main


@tilelang.jit(out_idx=[1])
def column_sums(rows, columns):
    @T.prim_func
    def main(X: T.Tensor((rows, columns), "float32"), Sums: T.Tensor((columns,), "float32")):
        with T.Kernel(1, threads=128):
            x, sums = T.alloc_fragment((32, columns), "float32"), T.alloc_fragment((columns,), "float32")
            T.clear(sums)
            for step in T.serial(rows // 32):
                T.copy(X[step * 32, 0], x)
                T.reduce_sum(x, sums, dim=0, clear=False)
            T.copy(sums, Sums)

    return main
