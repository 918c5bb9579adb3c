# Small reducers and arrays stay in registers, and rows are read in wide pieces.
# RUN: tirc %s --entry project --arch sm_80 --emit ptx -o - | FileCheck %s --check-prefix=WIDE \
# RUN:   --implicit-check-not=ld.global.b --implicit-check-not=ld.global.nc.b --implicit-check-not=red.relaxed
# RUN: tirc %s --entry largest --arch sm_80 --emit ptx -o - | FileCheck %s --check-prefix=WIDE \
# RUN:   --implicit-check-not=ld.global.b --implicit-check-not=ld.global.nc.b --implicit-check-not=atom.relaxed
# RUN: tirc %S/../../cases/threads/local_array_by_lane.py --arch sm_80 --emit ptx -o - \
# RUN:   | FileCheck %s --check-prefix=SELECT --implicit-check-not=.local
# WIDE: ld.global{{.*}}.v4.b32
# WIDE: shfl.sync
# SELECT: selp
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def project(X: T.Tensor((1024,), T.float16), W: T.Tensor((4, 1024), T.float16), Out: T.Tensor((4,), T.float32)):
    with T.Kernel(1):
        dots = T.alloc_reducer((4,), T.float32)
        T.reducer_init(dots)
        for j in T.Parallel(1024):
            for row in T.serial(4):
                T.reducer_update(dots[row], X[j] * W[row, j])
        T.finalize_reducer(dots, Out)


@T.prim_func
def largest(X: T.Tensor((n,), T.float16), Out: T.Tensor((1,), T.float32)):
    with T.Kernel(1):
        T.assume(n % 8 == 0)
        peak = T.alloc_reducer((1,), T.float32, op="max")
        T.reducer_init(peak)
        for j in T.Parallel(n):
            T.reducer_update(peak[0], X[j])
        T.finalize_reducer(peak, Out)
