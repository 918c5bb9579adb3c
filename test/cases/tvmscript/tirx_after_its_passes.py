# what: a launch and a named Lambda, in the forms that tvm_tirx prints once its passes have begun
from tvm_tirx.script import tirx as T

n = T.dynamic("n", dtype="int32")
FIELDS = ["grid.x", "grid.y", "grid.z", "block.x", "block.y", "block.z"]


@T.function
def main(X: T.Tensor((n, 64), T.int32), Y: T.Tensor((n,), T.int32)):
    flat = T.decl_tensor(X.data, ty_args=[T.Tensor((n * 64,), T.int32)])
    with T.device_scope(n, 1, 1, 64, 1, 1, attrs={"cuda.kernel_attrs": {}, "cuda.launch_fields": FIELDS}):
        at: T.let[T.int32] = T.cuda.block_idx("x") * 64 + T.cuda.thread_idx("x")
        total = T.alloc_tensor(ty_args=[T.Tensor((1,), T.int32, scope="local")])
        add: T.let[T.Func([T.int32, T.int32], T.int32)] = T.Lambda([T.int32, T.int32], lambda a, b: a + b)
        T.gpu_thread_allreduce(add, 0, flat[at], T.bool(True), total[0], T.cuda.thread_idx("x"))
        if T.cuda.thread_idx("x") == 0:
            Y[T.cuda.block_idx("x")] = total[0]


def expect(np, rng):
    x = rng.integers(-99, 99, (3, 64)).astype(np.int32)
    return {"X": x}, {"Y": x.sum(1, dtype=np.int32)}
