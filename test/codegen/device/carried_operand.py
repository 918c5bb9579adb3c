# RUN: tirc %s --arch sm_90a --emit ptx -o - | FileCheck %s
# RUN: tirc %s --arch sm_90a -O0 --emit ptx -o - | FileCheck %s
# Without a copy in each iteration, ptxas gives q's registers to the second GEMM.
# CHECK-COUNT-4: prmt.b32 {{.*}}0x3210
# CHECK: wgmma.fence
import tilelang.language as T


@T.prim_func
def main(Q: T.Tensor((64, 16), "float16"), K: T.Tensor((16, 16), "float16"), Out: T.Tensor((64, 16), "float32")):
    with T.Kernel(1, threads=128):
        q, p = T.alloc_fragment((64, 16), "float16"), T.alloc_fragment((64, 16), "float16")
        s, out = T.alloc_fragment((64, 16), "float32"), T.alloc_fragment((64, 16), "float32")
        k = T.alloc_shared((16, 16), "float16")
        T.copy(Q, q)
        T.copy(K, k)  # A loop that fetched tiles would have q wait in shared memory.
        T.clear(out)
        for _ in T.serial(100):
            T.gemm(q, k, s, transpose_B=True, clear_accum=True)
            T.copy(s, p)
            T.gemm(p, k, out)
        T.copy(out, Out)
