# what: the tvm_tirx package, with T.function, T.Tensor and T.decl_tensor
# arch: sm_90a
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T


@I.ir_module
class Module:
    @T.function
    def main(A: T.Tensor((4, 32), "float32"), B: T.Tensor((128,), "float32")):
        flat = T.decl_tensor(A.data, ty_args=[T.Tensor((128,), "float32")])
        with T.launch_thread("blockIdx.x", 2) as b:
            t = T.launch_thread("threadIdx.x", 64)
            staged = T.alloc_shared((64,), "float32")
            staged[t] = flat[b * 64 + t]
            B[b * 64 + t] = staged[63 - t]


def expect(np, rng):
    a = rng.standard_normal((4, 32)).astype(np.float32)
    return {"A": a}, {"B": a.reshape(2, 64)[:, ::-1].reshape(128)}
