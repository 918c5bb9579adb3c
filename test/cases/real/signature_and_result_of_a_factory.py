# what: a signature has quoted, called and absent types, and the factory returns its kernel with more beside it
# args: --entry make
import tilelang
import tilelang.language as T
import torch


def make(has_bias=False):
    shape = torch.Size([32])

    @T.prim_func
    def main(
        A: "T.Tensor((32,), T.float32)",
        Bias: T.Tensor(shape, "float32") if has_bias else None,
        B: torch.Tensor | None,
        scale: T.float32(),
    ):
        B: T.Tensor(shape, "float32")
        with T.Kernel(1, threads=32):
            for i in T.Parallel(shape.numel()):
                B[i] = T.min(A[i] * scale, torch.inf) + (0 if Bias is None else Bias[i])

    print(main.script())
    return tilelang.JITKernel(main.with_attr("global_symbol", "scaled"), target="cuda"), {"threads": 32}


def expect(np, rng):
    a = rng.integers(0, 99, 32).astype(np.float32)
    return {"A": a, "scale": 3.0}, {"B": a * 3}
