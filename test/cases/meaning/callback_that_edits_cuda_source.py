# what: a callback that would edit the generated CUDA C is refused, though no kernel reads it
# error: no CUDA C for this callback
import tilelang.language as T
from tilelang.engine.callback import register_cuda_postproc_callback


@register_cuda_postproc_callback
def double(code, target):
    return code.replace("= 1;", "= 2;")


@T.prim_func
def ones(A: T.Tensor((32,), "int32")):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            A[i] = 1
