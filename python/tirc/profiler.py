"""`kernel.get_profiler()` and `do_bench`: a kernel's inputs, checks against a reference, and timing. Needs PyTorch."""

import contextlib
import dataclasses
import enum
import functools
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import compiler
from .library import Parameter
from .outputs import expression, names_in, storage_shape
from .testing import torch_assert_close

_FLUSHED_BYTES = 256 << 20  # More than any GPU's L2 cache.


class TensorSupplyType(enum.Enum):
    Integer = 1
    Uniform = 2
    Normal = 3
    Randn = 4
    Zero = 5
    One = 6
    Auto = 7


def current_device() -> Any:
    import torch

    return torch.device("cuda", torch.cuda.current_device()) if compiler.gpus() else torch.device("cpu")


def supply(kind: TensorSupplyType, parameter: Parameter, sizes: dict[str, int] | None = None) -> Any:
    """A tensor for a parameter, on the GPU if there is one."""
    import torch

    unknown = {name for extent in parameter.shape for name in names_in(extent)} - (sizes or {}).keys()
    if unknown or parameter.kind != "tensor":
        raise ValueError(f"'{parameter.name}' has no static shape, so pass the inputs, or the dynamic sizes")
    variables = {name: str(size) for name, size in (sizes or {}).items()}
    shape = eval(storage_shape([expression(each, variables) for each in parameter.shape], parameter))
    dtype, device = parameter.torch_dtype(), current_device()
    if parameter.dtype.bits < 8:
        return torch.randint(0, 256, shape, device=device, dtype=torch.uint8).view(dtype)
    if kind == TensorSupplyType.Auto:
        is_wide_float = dtype.is_floating_point and dtype.itemsize > 1
        kind = TensorSupplyType.Uniform if is_wide_float else TensorSupplyType.Integer
    if kind in (TensorSupplyType.Zero, TensorSupplyType.One):
        return torch.full(shape, float(kind == TensorSupplyType.One), device=device).to(dtype)
    if kind == TensorSupplyType.Integer or not dtype.is_floating_point:
        low = 0 if dtype == torch.bool or not dtype.is_signed else -2
        return torch.randint(low, 2 if dtype == torch.bool else 3, shape, device=device, dtype=torch.int8).to(dtype)
    values = torch.empty(shape, device=device)
    mean = -1 if kind == TensorSupplyType.Normal else 0  # As TileLang has it, and tolerances are set for that.
    return (values.uniform_(-1, 1) if kind == TensorSupplyType.Uniform else values.normal_(mean)).to(dtype)


def get_tensor_supply(supply_type: TensorSupplyType = TensorSupplyType.Integer) -> Callable[[Parameter], Any]:
    return functools.partial(supply, supply_type)


def _gpu_times(function: Callable[[], object], count: int) -> list[float]:
    """Emptying the L2 cache before each call also gives the host the time to queue it."""
    import torch

    flushed = torch.empty(_FLUSHED_BYTES, dtype=torch.int8, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
    for start, end in events:
        flushed.zero_()
        start.record()
        function()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in events]


def do_bench(
    fn: Callable[[], object], warmup: float = 25, rep: float = 100, _n_warmup: int = 0, _n_repeat: int = 0,
    quantiles: Sequence[float] | None = None, *others: object, return_mode: str = "mean", **ignored: object,
) -> Any:  # fmt: skip
    """Milliseconds a call, by CUDA events; `warmup` and `rep` are milliseconds too. With no GPU, of one call."""
    start = time.perf_counter()
    fn()
    times = [(time.perf_counter() - start) * 1e3]
    if compiler.gpus():
        flush = 0.1  # About the milliseconds that emptying the cache takes.
        estimate = statistics.mean(_gpu_times(fn, 3)) + flush
        _gpu_times(fn, _n_warmup or int(warmup / estimate))
        times = sorted(_gpu_times(fn, _n_repeat or max(int(rep / estimate), 1)))
    if quantiles is not None:
        chosen = [times[round(each * (len(times) - 1))] for each in quantiles]
        return chosen if len(chosen) > 1 else chosen[0]
    return {"min": min, "max": max, "mean": statistics.mean, "median": statistics.median}[return_mode](times)  # type: ignore[operator]


@contextlib.contextmanager
def suppress_stdout_stderr() -> Iterator[None]:
    """Of C libraries too."""
    with open(os.devnull, "w") as nowhere:
        sys.stdout.flush()
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
                yield
        finally:
            for descriptor, copy in saved.items():
                os.dup2(copy, descriptor)
                os.close(copy)


def _as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, (list, tuple)) else [] if result is None else [result]


@dataclasses.dataclass
class Profiler:
    params: list[Parameter]
    result_idx: list[int]
    supply_type: TensorSupplyType
    adapter: Callable[..., Any]

    def _get_params(self, with_output: bool = False) -> list[Parameter]:
        return [each for index, each in enumerate(self.params) if with_output or index not in self.result_idx]

    def _get_inputs(self, with_output: bool = False, dynamic_symbolic_constraints: Any = None) -> list[Any]:
        return [supply(self.supply_type, each, dynamic_symbolic_constraints) for each in self._get_params(with_output)]

    def _both(self, reference: Callable[..., Any], inputs: Sequence[Any] | None) -> tuple[list[Any], list[Any]]:
        inputs = self._get_inputs() if inputs is None else inputs
        expected = _as_list(reference(*inputs))
        actual = _as_list(self(*inputs))
        assert len(actual) == len(expected), f"the kernel gives {len(actual)} tensors, the reference {len(expected)}"
        return actual, expected

    def assert_allclose(
        self, reference_program: Callable[..., Any], input_tensors: Sequence[Any] | None = None, atol: float = 1e-2,
        rtol: float = 1e-2, max_mismatched_ratio: float = 0.01,
    ) -> None:  # fmt: skip
        for pair in zip(*self._both(reference_program, input_tensors), strict=True):
            if pair[1] is not None:
                actual, expected = (each.float() if "float8" in str(each.dtype) else each for each in pair)
                torch_assert_close(actual, expected, rtol, atol, max_mismatched_ratio)

    def manual_assert_close(
        self, reference_program: Callable[..., Any], input_tensors: Any = None, manual_check_prog: Any = None
    ) -> None:
        manual_check_prog(*self._both(reference_program, input_tensors))

    def assert_consistent(self, repeat: int = 10) -> None:
        inputs = self._get_inputs()
        first = _as_list(self(*inputs))
        for _ in range(repeat):
            for actual, expected in zip(_as_list(self(*inputs)), first, strict=True):
                torch_assert_close(actual, expected, 1e-5, 1e-8, max_mismatched_ratio=0)

    def run_once(self, func: Callable[..., Any] | None = None) -> Any:
        return (func or self)(*self._get_inputs())

    def do_bench(
        self, func: Callable[..., Any] | None = None, warmup: float = 25, rep: float = 100, n_warmup: int = 0,
        n_repeat: int = 0, input_tensors: Any = None, dynamic_symbolic_constraints: Any = None, **options: Any,
    ) -> Any:  # fmt: skip
        if input_tensors is None:
            input_tensors = self._get_inputs(dynamic_symbolic_constraints=dynamic_symbolic_constraints)
        return do_bench(
            functools.partial(func or self.adapter, *input_tensors), warmup, rep, n_warmup, n_repeat, **options
        )

    @property
    def func(self) -> Callable[..., Any]:
        return self.adapter

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.adapter(*arguments, **keywords)
