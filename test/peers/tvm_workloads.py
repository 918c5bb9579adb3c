"""Small computations in TVM's tensor expressions. What they must give comes from TVM's own CPU backend."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


def tvm_module(path: str) -> Any:
    """TVM is no dependency of the project, so the type checker cannot see it."""
    return importlib.import_module(f"tvm.{path}".rstrip("."))


tvm, te, topi = tvm_module(""), tvm_module("te"), tvm_module("topi")

TARGET = tvm.target.Target("nvidia/nvidia-a100")
DYNAMIC_SIZE = 37
N = te.var("n", "int64")


@dataclass
class Workload:
    function: Any
    values: Callable[[], tuple[dict[int, Any], dict[int, Any]]]  # The inputs and outputs, by parameter's place.
    tolerance: float = 0

    def __post_init__(self) -> None:
        self.function = self.function.with_attr("global_symbol", "main")


def on_cpu(function: Any, arguments: list[Any]) -> list[Any]:
    """The arguments after a call."""
    passed = [tvm.runtime.tensor(each) if isinstance(each, np.ndarray) else each for each in arguments]
    tvm.tirx.build(function.with_attr("global_symbol", "main"), target="llvm")(*passed)
    return [each.numpy() if hasattr(each, "numpy") else each for each in passed]


def workload(compute: Callable[..., Any], *types: str | tuple[Any, ...], tolerance: float = 0) -> Workload:
    """Each type is a shape, which may start with a dtype. Inputs are small integers, so most sums are exact."""
    inputs = []
    for name, given in zip("ABCDEF", types, strict=False):
        dtype, *shape = given if isinstance(given[0], str) else ("float32", *given)
        inputs.append(te.placeholder(shape, dtype, name))
    made = compute(*inputs)
    tensors = inputs + ([made] if isinstance(made, te.Tensor) else list(made))
    function = te.create_prim_func(tensors, index_dtype_override="int64")

    def values() -> tuple[dict[int, Any], dict[int, Any]]:
        rng, arrays = np.random.default_rng(0), []
        for tensor in tensors:
            bounds = {"uint32": (0, 2**32), "int64": (0, 3)}.get(str(tensor.dtype), (-2, 3))
            shape = [getattr(extent, "value", DYNAMIC_SIZE) for extent in tensor.shape]
            arrays.append(np.array(rng.integers(*bounds, shape)).astype(str(tensor.dtype)))
        results = list(enumerate(on_cpu(function, arrays)))
        return dict(results[: len(inputs)]), dict(results[len(inputs) :])

    return Workload(function, values, tolerance)


def matmul(m: Any, n: int, k: int, types: str = "float32 float32", relu: bool = False) -> Workload:
    given, summed = types.split()

    def compute(a: Any, b: Any, bias: Any = None) -> Any:
        r = te.reduce_axis((0, k), "k")
        c = te.compute((m, n), lambda i, j: te.sum(a[i, r].astype(summed) * b[j, r].astype(summed), r), "C")
        return te.compute((m, n), lambda i, j: te.max(c[i, j] + bias[j], tvm.tirx.const(0, summed)), "D") if relu else c

    return workload(compute, (given, m, k), (given, n, k), *[(summed, n)][:relu])


def gemv(n: int, k: int, dtype: str, transposed: bool = False) -> Workload:
    def compute(x: Any, w: Any) -> Any:
        r = te.reduce_axis((0, k), "k")
        return te.compute((1, 1, n), lambda p, q, j: te.sum(x[p, q, r] * (w[r, j] if transposed else w[j, r]), r), "Y")

    return workload(compute, (dtype, 1, 1, k), (dtype, k, n) if transposed else (dtype, n, k))


def packed_gemv(x: Any, q: Any) -> Any:
    def nibble(j: Any, k: Any) -> Any:
        return ((q[j, k // 8] >> (k % 8 * 4).astype("uint32")) & tvm.tirx.const(15, "uint32")).astype("float16")

    w, r = te.compute((64, 512), nibble, "W"), te.reduce_axis((0, 512), "k")
    return te.compute((1, 1, 64), lambda p, s, j: te.sum(x[p, s, r] * w[j, r], r), "Y")


def of(compute: Callable[..., Any], *types: tuple[Any, ...], tolerance: float = 0, **options: Any) -> Any:
    return partial(workload, partial(compute, **options), *types, tolerance=tolerance)


nn, half, close = topi.nn, "float16", 1e-5
softmax = of(nn.softmax, (5, 700), tolerance=close)
convolution = of(nn.conv2d_nchw, (1, 8, 14, 14), (16, 8, 3, 3), stride=1, padding=1, dilation=1)

# With the rule of dlight that schedules each.
BY_RULE = {
    "matmul": (partial(matmul, 64, 128, 48), "Matmul"),
    "matmul_ragged": (partial(matmul, 45, 70, 30, relu=True), "Matmul"),
    "matmul_dynamic": (partial(matmul, N, 64, 32), "Matmul"),
    "wmma": (partial(matmul, 128, 128, 256, "float16 float32"), "Matmul"),
    "wmma_half": (partial(matmul, 128, 256, 128, "float16 float16", relu=True), "Matmul"),
    "wmma_dynamic": (partial(matmul, N, 128, 128, "float16 float32"), "Matmul"),
    "wmma_int8": (partial(matmul, 128, 128, 128, "int8 int32"), "Matmul"),
    "wmma_batched": (of(nn.batch_matmul, (half, 2, 128, 128), (half, 2, 128, 128), transpose_b=False), "Matmul"),
    "gemv": (partial(gemv, 64, 512, half), "GEMV"),
    "gemv_float": (partial(gemv, 96, 1024, "float32"), "GEMV"),
    "gemv_packed": (of(packed_gemv, (half, 1, 1, 512), ("uint32", 64, 64)), "GEMV"),
    "low_batch_gemv": (partial(matmul, N, 64, 512, "float16 float16"), "LowBatchGEMV"),
    "gemv_by_reduction": (partial(gemv, 48, 512, "float32"), "Reduction"),
    "gemv_by_columns": (partial(gemv, 64, 256, "float32", transposed=True), "Reduction"),
    "row_sums": (of(topi.sum, (7, 1000), axis=1), "Reduction"),
    "column_sums": (of(topi.sum, (300, 48), axis=0), "Reduction"),
    "softmax": (softmax, "GeneralReduction"),
    "softmax_dynamic": (of(nn.softmax, (3, N), tolerance=close), "GeneralReduction"),
    "softmax_fallback": (softmax, "Fallback"),
    "transpose": (of(topi.transpose, (72, 200)), "Transpose"),
}

# With the tuner's set of rules.
TUNED = {
    "matmul": (partial(matmul, 64, 96, 48, relu=True), "cuda"),
    "convolution": (convolution, "cuda"),
    "depthwise": (of(nn.depthwise_conv2d_nchw, (1, 8, 15, 15), (8, 1, 3, 3), stride=2, padding=1, dilation=1), "cuda"),
    "softmax": (of(nn.softmax, (12, 96), tolerance=close), "cuda"),
    "row_sums": (of(topi.sum, (12, 400), axis=1), "cuda"),
    "tensor_cores": (partial(matmul, 128, 128, 128, "float16 float32"), "cuda-tensorcore"),
    "tensor_cores_half": (partial(matmul, 128, 128, 128, "float16 float16"), "cuda-tensorcore"),
    "tensor_cores_padded": (partial(matmul, 100, 72, 120, "float16 float32", relu=True), "cuda-tensorcore"),
}

POOL = {"kernel": (3, 3), "stride": (2, 2), "dilation": (1, 1), "padding": (1, 1, 1, 1), "ceil_mode": True}
OPERATORS = {
    "convolution": convolution,
    "transposed_convolution": of(
        nn.conv2d_transpose_nchw,
        (1, 4, 7, 7),
        (4, 6, 3, 3),
        strides=(2, 2),
        padding=1,
        out_dtype="float32",
        output_padding=(1, 1),
    ),
    "batch_matmul": of(nn.batch_matmul, (3, 20, 24), (3, 17, 24)),
    "average_pool": of(nn.pool2d, (1, 3, 12, 12), pool_type="avg", count_include_pad=False, tolerance=close, **POOL),
    "max_pool": of(nn.pool2d, (half, 1, 3, 12, 12), pool_type="max", **POOL),
    "layer_norm": of(nn.layer_norm, (N, 320), (320,), (320,), axis=[1], tolerance=close),
    "rms_norm": of(nn.rms_norm, (half, 1, N, 256), (half, 256), axis=[2], tolerance=2e-3),
    "group_norm": of(nn.group_norm, (2, 8, 9), (8,), (8,), num_groups=2, channel_axis=1, axes=[2], tolerance=close),
    "log_softmax": of(nn.log_softmax, (6, 50), tolerance=close),
    "softmax_inner": of(nn.softmax, (3, 40, 5), axis=1, tolerance=close),
    "arg_max": of(topi.argmax, (6, 200), axis=1),
    "total": of(topi.sum, ("int32", N, 9)),
    "any": of(topi.any, ("bool", 40, 2), axis=1),
    "product": of(topi.prod, ("int32", 40, 3), axis=1),
    "resize": of(topi.image.resize2d, (1, 2, 7, 9), roi=[0.0] * 4, size=(12, 13), method="cubic", tolerance=close),
    "take": of(topi.take, (half, 3, 24), ("int64", N), axis=0),
    "concatenate": of(lambda *parts: topi.concatenate(parts, 1), (N, 5), (N, 8), (N, 2)),
    "split": of(topi.split, ("int8", 9, 12), indices_or_sections=3, axis=1),
    "slice": of(topi.strided_slice, (9, 12), begin=[8, 1], end=[0, 12], strides=[-3, 2]),
    "mirror_pad": of(nn.mirror_pad, (6, 7), pad_before=(2, 3), pad_after=(1, 2), mode="REFLECT"),
    "reshape": of(topi.reshape, ("float64", 6, 35), newshape=(7, 10, 3)),
    "where": of(topi.where, ("bool", N, 1), (N, 6), (6,)),
    "math": of(
        lambda a, b: [
            topi.erf(a) * topi.tanh(b),
            topi.sigmoid(a) + topi.power(topi.abs(a), topi.abs(b)),
            topi.round(a / 2),
        ],
        (N, 50),
        (50,),
        tolerance=close,
    ),
    "integers": of(
        lambda a: [topi.floor_mod(a, 3), topi.mod(a, 2), topi.right_shift(a, 1), topi.sign(a)], ("int32", 70)
    ),
    "bfloat16": of(
        lambda a: topi.cast(topi.cast(a / 3, "bfloat16") * topi.cast(a, "bfloat16"), "float32"), (70,), tolerance=1e-2
    ),
    "einsum": of(lambda a, b: topi.einsum("ijk,kjl->il", a, b), (5, 6, 7), (7, 6, 9)),
}
# No rule of dlight applies to these.
OTHER_OPERATORS = {
    "adaptive_pool": of(nn.adaptive_pool, (1, 3, 11, 13), output_size=(4, 5), pool_type="avg", tolerance=close),
    "cumsum": of(topi.cumsum, ("int32", 5, 30), axis=1),
}
