# what: a factory that takes Relax's tensors and hands over two kernels has an entry for each
# args: --entry scale.by_row -D 'x=Tensor.placeholder(["rows", 32], "int32")'
from tvm.relax.frontend.nn import Tensor, op
from tvm.script import tirx as T


def scale(x: Tensor):
    (rows, columns), dtype = x.shape, x.dtype

    @T.prim_func(private=True, s_tir=True)
    def by_column(X: T.Buffer((rows, columns), dtype), Y: T.Buffer((rows, columns), dtype)):
        for i in T.thread_binding(rows, thread="blockIdx.x"):
            for j in T.thread_binding(columns, thread="threadIdx.x"):
                Y[i, j] = X[i, j] * j

    @T.prim_func(private=True, s_tir=True)
    def by_row(X: T.Buffer((rows, columns), dtype), Y: T.Buffer((rows, columns), dtype)):
        for i in T.thread_binding(rows, thread="blockIdx.x"):
            for j in T.thread_binding(columns, thread="threadIdx.x"):
                Y[i, j] = X[i, j] * i

    y = op.tensor_ir_op(by_column, "by_column", args=[x], out=Tensor.placeholder(x.shape, dtype))
    assert y.ndim == 2
    z = op.tensor_ir_op(by_row, "by_row", args=[y], out=Tensor.placeholder(y.shape, dtype))
    return op.sum(z.astype("float32") * 2), y


def expect(np, rng):
    x = rng.integers(-9, 9, (5, 32)).astype(np.int32)
    return {"X": x}, {"Y": x * np.arange(5, dtype=np.int32)[:, None]}
