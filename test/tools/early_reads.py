# A read ahead of T.pdl_sync is a warning, unless the simulator saw the previous kernel leave the tensor alone.
# RUN: tirc run %s --entry alone --arch sm_90a --device sim 2>&1 | FileCheck %s --implicit-check-not=warning
# RUN: tirc run %s --entry after_another --arch sm_90a --device sim 2>&1 | not grep race
import tilelang.language as T

Row = T.Tensor((128,), T.int32)


@T.macro
def weigh(Weights, X):
    with T.Kernel(1, threads=128):
        held = T.alloc_fragment((128,), T.int32)
        # CHECK: :[[@LINE+1]]: warning: possible race on 'Weights': {{.*}} reads it ahead of griddepcontrol.wait
        T.copy(Weights, held)
        T.pdl_sync()
        for i in T.Parallel(128):
            X[i] *= held[i]


@T.prim_func
def alone(Weights: Row, X: Row):
    weigh(Weights, X)


@T.prim_func
def after_another(Weights: Row, X: Row):
    with T.Kernel(1, threads=128):
        T.copy(Weights, X)
    weigh(Weights, X)
