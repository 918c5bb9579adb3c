# B may be A. Every block reads all of W, so B may not overlap that.
# RUN: tirc-opt %s --through find-overlap-rules | FileCheck %s
# CHECK: B: tensor(float32, [1024], apart_from=[1], in_place_of=[0])
import tilelang.language as T


@T.prim_func
def add(A: T.Tensor((1024,), T.float32), W: T.Tensor((128,), T.float32), B: T.Tensor((1024,), T.float32)):
    with T.Kernel(8, threads=128) as bx:
        for i in T.Parallel(128):
            B[bx * 128 + i] = A[bx * 128 + i] + W[i]
