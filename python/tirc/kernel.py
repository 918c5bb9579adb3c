"""The kernel that `tilelang.compile` makes of a `T.prim_func`, and the text that `tilelang.lower` does."""

import concurrent.futures
import functools
import math
import operator
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import compiler, session, tensors, torch_compile
from .capture import LiveObjects, capture
from .errors import ArgumentError, ArgumentTypeError, MissingAttribute
from .library import Parameter
from .outputs import unsolvable_sizes, write_caller
from .prim_func import OPTIONS, PrimFunc
from .profiler import Profiler, TensorSupplyType
from .request import Request
from .targets import Target


def _request(func: PrimFunc, name: str = "", target: object = None, **options: Any) -> Request:
    """With the options that may bear on the code; the rest choose among TileLang's back ends."""
    if not isinstance(func, PrimFunc):
        raise TypeError(f"a kernel is compiled from a T.prim_func, not from {type(func).__name__}")
    sources = {option: func.given_attrs.get(key) for key, option in OPTIONS.items()}, options
    flags = [each.get("compile_flags") or () for each in sources]
    keywords = {
        "target": None if Target(target).is_nvidia else str(Target(target)),
        "pass_configs": {key: value for each in sources for key, value in dict(each.get("pass_configs") or {}).items()},
        "compile_flags": [str(flag) for each in flags for flag in ([each] if isinstance(each, str) else each)],
    }
    value = func.request.value
    if any(keywords.values()):
        value = {"call": {"import": "tilelang.compile"}, "arguments": [value]}
        value["keywords"] = {key: capture(each, LiveObjects()) for key, each in keywords.items() if each}
    return Request(name or func.request.name, value, func.request.live, func.request.fixed_answers)


class Lowered:
    """`tilelang.lower`: a kernel's code for the architecture that the target names, which the machine need not have."""

    def __init__(self, func: PrimFunc, target: object = None, target_host: object = None, **options: Any) -> None:
        self._func = func
        self.kernel_source = compiler.text_of(_request(func, target=target), "ptx", Target(target).arch)

    @property
    def params(self) -> list[Parameter]:
        return self._func.params

    @property
    def device_mod(self) -> Any:
        raise MissingAttribute("host_mod or device_mod")

    host_mod = rt_mod = device_mod

    def __str__(self) -> str:
        return self.kernel_source


class Kernel:
    """A compiled kernel, which is called with its inputs and returns its outputs."""

    def __init__(
        self, func: PrimFunc, out_idx: int | Iterable[int] | None = None, *, name: str = "", is_noted: bool = True,
        **options: Any,
    ) -> None:  # fmt: skip
        self.request, self._entry = session.find(_request(func, name, **options))
        self.target = Target("cuda")
        self.pass_configs, self.compile_flags = options.get("pass_configs") or {}, options.get("compile_flags")
        everything = self._entry.parameters
        self.params = func.signature(everything)
        out_idx = func.given_attrs.get("tilelang_out_idx") if out_idx is None else out_idx
        self.prim_func = func
        self.out_idx = self._outputs([out_idx] if isinstance(out_idx, int) else list(out_idx or ()))
        self._results = [self.params[index] for index in self.out_idx]
        self.inputs = [each for each in self.params if each not in self._results]
        sizes = unsolvable_sizes(everything, self.inputs)
        self.params += sizes
        self.inputs += sizes
        self.run = self.caller(self._entry.bind(self._results, compiler.architectures()[0]))
        self.update_tuner_result(None, None, None)
        self.handle = torch_compile.register(self)
        if is_noted:
            session.note(self.request)

    @classmethod
    def from_tilelang_function(cls, tilelang_func: PrimFunc, **options: Any) -> "Kernel":
        return cls(tilelang_func, **options)

    def __deepcopy__(self, memo: object) -> "Kernel":
        """So that a model which holds one can be copied."""
        return self

    def _outputs(self, chosen: list[int]) -> list[int]:
        returned = [index for index, each in enumerate(self.params) if each.is_returned]
        if returned and chosen:
            raise ValueError("out_idx cannot be given to a kernel that returns tensors from T.empty")
        count = len(self.params)
        for index in chosen:
            if not -count <= index < count or self.params[index % count].kind != "tensor":
                raise ValueError(f"out_idx has {index}, which is not the position of one of the kernel's tensors")
        return returned or [index % count for index in chosen]

    def caller(self, launch: Callable[..., None]) -> Callable[..., Any]:
        try:
            return write_caller(self._entry.parameters, self.inputs, self._results, launch)
        except ArgumentError as error:  # A program may want only the source of such a kernel.
            return functools.partial(_raise, error)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch_compile.TracedKernel(self.handle)(*arguments, **keywords)
        if keywords or len(arguments) != len(self.inputs):
            arguments = self.in_order(arguments, keywords)
        try:
            return self.run(*arguments)
        except (AttributeError, BufferError, IndexError, OverflowError, TypeError):  # Nothing was launched.
            pass
        return self.run(*map(self._checked, self.inputs, arguments))

    def in_order(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        rest = [each.name for each in self.inputs[len(arguments) :]]
        if len(arguments) > len(self.inputs) or set(rest) != set(keywords):
            given = f"{len(arguments)} by position" + (f", and {', '.join(keywords)}" if keywords else "")
            names = ", ".join(each.name for each in self.inputs)
            raise ArgumentError(f"{self._entry.name}: expected {len(self.inputs)} inputs ({names}), but got {given}")
        return (*arguments, *(keywords[name] for name in rest))

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        """The slow way with an argument: says what is wrong with it, or makes up for what its type lacks."""

        def refuse(need: str, error: type[ArgumentError] = ArgumentError) -> ArgumentError:
            return error(f"{self._entry.name}: '{parameter.name}' must be {need}")

        if parameter.is_scalar():
            is_real = "float" in parameter.dtype
            try:
                number = math.ldexp(value, 0) if is_real else operator.index(value)
            except TypeError:
                kind = "a number" if is_real else "an integer"
                raise refuse(f"{kind}, not {type(value).__name__}", ArgumentTypeError) from None
            if not is_real and not -(2**63) <= number < 2**64:
                raise refuse(f"within the range of {parameter.dtype}, but is {number}")
            return number
        if value is None or parameter.kind == "address" and not tensors.is_tensor(value):
            return value
        if not tensors.is_tensor(value):
            raise refuse(f"a tensor, not {type(value).__name__}", ArgumentTypeError)
        try:
            tensors.describe(value, parameter.is_written)
        except BufferError as error:
            raise refuse(f"{'writable' if parameter.is_written else 'readable'}, but {error}") from None
        value = tensors.with_shape(value)
        if parameter.kind == "tensor" and len(value.shape) != len(parameter.shape):
            raise refuse(f"a tensor of rank {len(parameter.shape)}")
        return value

    @functools.cached_property
    def kernel_source(self) -> str:
        """PTX: tirc makes no CUDA C."""
        return compiler.text_of(self.request, "ptx")

    def get_kernel_source(self, kernel_only: bool = True) -> str:
        return self.kernel_source

    def get_host_source(self) -> str:
        return compiler.text_of(self.request, "tir")

    host_source = property(get_host_source)

    def show_source(self, which: str = "kernel") -> None:
        for name, source in ("kernel", self.get_kernel_source), ("host", self.get_host_source):
            if which in (name, "both"):
                print(source())

    show_ptx = show_source

    def export_ptx(self, path: str) -> None:
        self.export_sources(path)

    def show_sass(self) -> None:
        print(compiler.sass_of(self.request))

    def export_sass(self, path: str) -> None:
        Path(path).write_text(compiler.sass_of(self.request))

    def export_library(self, kernel_file: str) -> None:
        """With its header, for C programs; --load takes it too."""
        compiler.write_library(self.request, Path(kernel_file))

    def export_sources(self, kernel_path: str | None = None, host_path: str | None = None) -> None:
        for path, source in (kernel_path, self.get_kernel_source), (host_path, self.get_host_source):
            if path:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_text(source())

    def get_profiler(self, tensor_supply_type: TensorSupplyType = TensorSupplyType.Auto) -> Profiler:
        return Profiler(self.params, self.out_idx, tensor_supply_type, self)

    def run_once(self, func: Callable[..., Any] | None = None) -> Any:
        return self.get_profiler().run_once(func)

    def update_tuner_result(self, latency: float | None, config: Any, ref_latency: float | None) -> "Kernel":
        self.latency, self.config, self.ref_latency = latency, config, ref_latency
        return self

    def get_tuner_result(self) -> dict[str, Any]:
        return {"latency": self.latency, "config": self.config, "ref_latency": self.ref_latency}

    @property
    def adapter(self) -> "Kernel":
        return self

    func = torch_function = adapter


def _raise(error: Exception, *arguments: object) -> None:
    raise error


def compile(
    func: PrimFunc, out_idx: Any = None, execution_backend: object = None, target: object = None, *more: object,
    **options: Any,
) -> Kernel:  # fmt: skip
    options |= dict(zip(("target_host", "verbose", "pass_configs", "compile_flags"), more, strict=False))
    return Kernel(func, out_idx, target=target, **options)


def in_parallel(action: Callable[[Any], Any], items: Iterable[Any], workers: int | None = None) -> list[Any]:
    """Each item's result, or its exception."""
    with concurrent.futures.ThreadPoolExecutor(workers or len(os.sched_getaffinity(0))) as pool:
        return [each.exception() or each.result() for each in [pool.submit(action, item) for item in items]]


def compile_all(action: Callable[[Any], Kernel], items: Iterable[Any], workers: int | None, forgive: bool) -> list[Any]:
    results = in_parallel(action, items, workers)
    for each in results:
        if isinstance(each, BaseException) and not forgive:
            raise each
    return [None if isinstance(each, BaseException) else each for each in results]


def par_compile(
    funcs: Iterable[PrimFunc], out_idx: Any = None, *, num_workers: int | None = None, ignore_error: bool = False,
    **options: Any,
) -> list[Kernel | None]:  # fmt: skip
    return compile_all(lambda func: compile(func, out_idx, **options), funcs, num_workers, ignore_error)
