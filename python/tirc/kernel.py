"""`T.prim_func`, and the kernel that `tilelang.compile` makes of one."""

import concurrent.futures
import copy
import functools
import os
import re
import sys
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import compiler, session, terms, torch_compile
from .capture import LiveObjects, Traced, capture
from .errors import ArgumentError, CompileError
from .library import Parameter
from .outputs import unsolvable_sizes, write_caller
from .profiler import Profiler, TensorSupplyType
from .recording import c_name
from .request import Request, definitions_in

# Names that say nothing of a kernel, which then goes by its factory's.
_BLANK_NAME = re.compile(r"_*(main|kernel|func|fn|impl|program|prim_func)?_*\d*")


def kernel_name(function: types.FunctionType) -> str:
    names = [each for each in function.__qualname__.split(".") if each != "<locals>"]
    stem = Path(function.__code__.co_filename).stem
    return c_name(next((each for each in [*names[::-1], stem] if not _BLANK_NAME.fullmatch(each)), "kernel"))


class PrimFunc:
    """A kernel function with the values that it saw when it was made."""

    def __init__(self, name: str, value: object, function: types.FunctionType) -> None:
        self.request, self.orig_func = Request.of(name, value), function
        self.attrs: dict[str, object] = {"global_symbol": function.__name__}
        self.is_simplified = False  # TileLang's simplifier drops the tensors that a kernel does not use.

    def with_attr(self, key: str, value: object) -> "PrimFunc":
        if key not in ("global_symbol", "tir.noalias", "tirx.noalias"):
            raise CompileError(f"tirc takes no attribute {key!r} from outside a kernel")
        other = copy.copy(self)
        other.attrs = self.attrs | {key: value}
        return other

    def script(self, *arguments: object, **keywords: object) -> str:
        return next(definitions_in(self.request.value)).text

    __str__ = script

    def show(self, *arguments: object, **keywords: object) -> None:
        print(self)

    @functools.cached_property
    def params(self) -> list[Parameter]:
        return Kernel(self, is_noted=False).params

    @property
    def buffer_map(self) -> dict[Parameter, Parameter]:
        return {each: each for each in self.params if each.kind == "tensor"}


def prim_func(func: Any = None, **options: object) -> Any:
    if func is None:
        return prim_func
    return PrimFunc(kernel_name(func), terms.apply("tilelang.language.prim_func", Traced(func)), func)


def apply_simplify(func: PrimFunc, inline_let: bool = False) -> PrimFunc:
    simplified = copy.copy(func)
    simplified.is_simplified = True
    return simplified


def simplify_prim_func(factory: Callable[..., PrimFunc]) -> Callable[..., PrimFunc]:
    return functools.wraps(factory)(lambda *arguments, **keywords: apply_simplify(factory(*arguments, **keywords)))


def _compile_options(target: object = None, pass_configs: Any = None, compile_flags: Any = None, **_: object) -> Any:
    """Those that may bear on the code; the rest choose among TileLang's back ends."""
    kind = str(target.get("kind") if isinstance(target, dict) else target or "auto")
    flags = [compile_flags] if isinstance(compile_flags, str) else compile_flags or ()
    options = {
        "target": None if kind.startswith(("auto", "cu", "nv")) else kind,
        "pass_configs": dict(pass_configs or {}),
        "compile_flags": [str(each) for each in flags],
    }
    return {name: value for name, value in options.items() if value}


class Kernel:
    """A compiled kernel, which is called with its inputs and returns its outputs."""

    def __init__(
        self, func: PrimFunc, out_idx: int | Iterable[int] | None = None, *, name: str = "", is_noted: bool = True,
        **options: object,
    ) -> None:  # fmt: skip
        if not isinstance(func, PrimFunc):
            raise TypeError(f"a kernel is compiled from a T.prim_func, not from {type(func).__name__}")
        value = func.request.value
        if keywords := _compile_options(**options):
            value = {"call": {"import": "tilelang.compile"}, "arguments": [value]}
            value["keywords"] = {key: capture(each, LiveObjects()) for key, each in keywords.items()}
        self.prim_func = func
        self.request, self._entry = session.find(Request(name or func.request.name, value, func.request.live))
        everything = self._entry.parameters
        self.params = [each for each in everything if each.kind != "size" and (each.is_used or not func.is_simplified)]
        self.out_idx = self._outputs([out_idx] if isinstance(out_idx, int) else list(out_idx or ()))
        self._results = [self.params[index] for index in self.out_idx]
        self.inputs = [each for each in self.params if each not in self._results]
        sizes = unsolvable_sizes(everything, self.inputs)
        self.params += sizes
        self.inputs += sizes
        self.run = self.caller(self._entry.bind(self._results, compiler.architectures()[0]))
        self.latency = self.ref_latency = self.config = None  # Of an autotuned kernel.
        self.handle = torch_compile.register(self)
        if is_noted:
            session.note(self.request)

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
        except (AttributeError, IndexError):  # It could not read an output's size from an input.
            self._check_ranks(arguments)
            raise

    def in_order(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        rest = [each.name for each in self.inputs[len(arguments) :]]
        if len(arguments) > len(self.inputs) or set(rest) != set(keywords):
            given = f"{len(arguments)} by position" + (f", and {', '.join(keywords)}" if keywords else "")
            names = ", ".join(each.name for each in self.inputs)
            raise ArgumentError(f"{self._entry.name}: expected {len(self.inputs)} inputs ({names}), but got {given}")
        return (*arguments, *(keywords[name] for name in rest))

    def _check_ranks(self, arguments: tuple[Any, ...]) -> None:
        for parameter, value in zip(self.inputs, arguments, strict=True):
            rank = len(parameter.shape)
            if parameter.kind == "tensor" and value is not None and len(getattr(value, "shape", ())) != rank:
                raise ArgumentError(f"{self._entry.name}: '{parameter.name}' must be a tensor of rank {rank}") from None

    @functools.cached_property
    def kernel_source(self) -> str:
        """PTX: tirc makes no CUDA C."""
        return compiler.text_of(self.request, "ptx")

    def get_kernel_source(self, kernel_only: bool = True) -> str:
        return self.kernel_source

    def get_host_source(self) -> str:
        return compiler.text_of(self.request, "tir")

    def show_source(self, which: str = "kernel") -> None:
        print(self.get_host_source() if which == "host" else self.kernel_source)

    show_ptx = show_source

    def export_ptx(self, path: str) -> None:
        Path(path).write_text(self.kernel_source)

    def export_sources(self, kernel_path: str | None = None, host_path: str | None = None) -> None:
        for path, source in (kernel_path, self.get_kernel_source), (host_path, self.get_host_source):
            if path:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_text(source())

    def get_profiler(self, tensor_supply_type: TensorSupplyType = TensorSupplyType.Auto) -> Profiler:
        return Profiler(self.params, self.out_idx, tensor_supply_type, self)

    def run_once(self, func: Callable[..., Any] | None = None) -> Any:
        return self.get_profiler().run_once(func)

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
    **options: object,
) -> Kernel:  # fmt: skip
    options |= dict(zip(("target_host", "verbose", "pass_configs", "compile_flags"), more, strict=False))
    return Kernel(func, out_idx, target=target, **options)  # type: ignore[arg-type]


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
