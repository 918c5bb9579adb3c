# what: a module with several public functions and no `main`, as a Relax model has, compiles in one run
# compiles
from tvm.script import ir as I
from tvm.script import tirx as T


@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def zeros(Y: T.Buffer((32,), "int32")):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            Y[t] = 0

    @T.prim_func(s_tir=True)
    def copy(X: T.Buffer((32,), "float32"), Y: T.Buffer((32,), "float32")):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            Y[t] = X[t]
