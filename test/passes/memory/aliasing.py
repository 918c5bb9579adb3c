# Tensors that may overlap are ordered as one tensor is.
# RUN: tirc %s -D overlap=True --arch sm_80 --emit ptx -o - | FileCheck %s
# RUN: tirc %s -D overlap=False --arch sm_80 --emit ptx -o - | FileCheck %s --check-prefix=APART
# CHECK: st.global
# CHECK: bar.sync
# CHECK: ld.global
# APART-NOT: bar.sync
import tilelang.language as T

Line = T.Tensor((128,), T.float32)


def reverse(overlap):
    @T.prim_func
    def main(Y: Line, Z: Line, Out: Line):
        with T.Kernel(1, threads=128):
            if overlap:
                T.annotate_restrict_buffers(Y, Z)
            for i in T.Parallel(128):
                Y[i] = i
            for i in T.Parallel(128):
                Out[i] = Z[127 - i]

    return main
