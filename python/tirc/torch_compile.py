"""Kernels under `torch.compile`: each becomes an operator of PyTorch when it is first traced.

Dynamo traces the functions here. Those marked `_constant` it runs instead, once, and it takes only constants for their
arguments and results. So kernels and factories go by a *handle*, a string.
"""

import hashlib
import itertools
import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from .dtypes import DType
from .request import identity, places_in

Function = TypeVar("Function", bound=Callable[..., Any])

_DTYPE = "tirc.DType "

_objects: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_numbers = itertools.count()
_operators: dict[str, object] = {}  # What PyTorch's operators need to stay alive.


def register(value: object) -> str:
    _objects[handle := str(next(_numbers))] = value
    return handle


def _constant(function: Function) -> Function:
    """`torch.compiler.assume_constant_result`, without importing PyTorch."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def _specialized(value: Any) -> Any:
    """A size that Dynamo would keep symbolic is a constant of the kernel."""
    if isinstance(value, (tuple, list)) and not hasattr(value, "_fields"):
        return (list if isinstance(value, list) else tuple)([_specialized(each) for each in value])
    if isinstance(value, DType):  # To older releases of Dynamo it is no constant.
        return _DTYPE + value.spelling
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return value
    return sys.modules["torch"].fx.experimental.symbolic_shapes.guard_scalar(value)


def _restored(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_restored, value))
    return DType(value.removeprefix(_DTYPE)) if isinstance(value, str) and value.startswith(_DTYPE) else value


def _split(names: str, values: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Into arguments by position and by keyword."""
    values, count = _restored(values), len(values) - len(names.split())
    return values[:count], dict(zip(names.split(), values[count:], strict=True))


@_constant
def _operator_name(handle: str) -> str:
    """It depends only on the kernel, since PyTorch keeps compiled graphs on disk."""
    import torch

    kernel = _objects[handle]
    key = identity([kernel.request.entry(), kernel.out_idx, len(kernel.inputs)]), *places_in(kernel.request.value)
    name = "k" + hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    if name not in _operators:
        parameters = []
        for index, each in enumerate(kernel.inputs):
            scalar = "float" if "float" in each.dtype else "bool" if each.dtype == "bool" else "SymInt"
            kind = scalar if each.is_scalar() else f"Tensor(a{index}!)?" if each.is_written else "Tensor?"
            parameters.append(f"{kind} p{index}")
        library = torch.library.Library("tirc", "FRAGMENT")
        results = ", ".join(["Tensor"] * len(kernel.out_idx))
        library.define(f"{name}({', '.join(parameters)}) -> ({results})", tags=[torch.Tag.needs_fixed_stride_order])
        library.impl(name, _returning_tuple(kernel.run), "CompositeExplicitAutograd")
        torch.library.register_fake(f"tirc::{name}", _returning_tuple(kernel.caller(lambda *_: None)), lib=library)
        library.impl(name, torch.library.fallthrough_kernel, "Autograd")
        _operators[name] = kernel, library
    return name


def _returning_tuple(run: Callable[..., Any]) -> Callable[..., Any]:
    def call(*inputs: Any) -> Any:
        result = run(*inputs)
        return tuple(result) if isinstance(result, list) else result

    return call


@_constant
def _input_names(handle: str) -> str:
    return " ".join(each.name for each in _objects[handle].inputs)


class TracedKernel:
    """What a factory gives while it is traced. It stays valid if the program keeps it."""

    def __init__(self, handle: str) -> None:
        self.handle = handle

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        torch = sys.modules["torch"]
        rest = [keywords[name] for name in _input_names(self.handle).split()[len(arguments) :]]
        result = getattr(torch.ops.tirc, _operator_name(self.handle))(*arguments, *rest)
        return list(result) if isinstance(result, tuple) else result


_kept: list[object] = []  # Kernels that only a graph refers to.


@_constant
def _factorys_kernel(handle: str, names: str, *values: Any) -> str:
    arguments, keywords = _split(names, values)
    _kept.append(_objects[handle](*arguments, **keywords))
    return _kept[-1].handle  # type: ignore[attr-defined,no-any-return]


def call_factory(handle: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> TracedKernel:
    values = [_specialized(each) for each in (*arguments, *keywords.values())]
    return TracedKernel(_factorys_kernel(handle, " ".join(keywords), *values))


@_constant
def _variant(handle: str, present: tuple[bool, ...], names: str, *values: Any) -> str:
    settings, constants = _split(names, values)
    operands = tuple(True if each else None for each in present)
    _kept.append(_objects[handle].variant(settings, operands, constants))
    return register(_kept[-1])


@_constant
def _sources(variant: str) -> str:
    """Of each `T.const`: its operand, its axis, whether that is a stride, and the bits of a packed element."""
    sources = _objects[variant].sources.values()
    rows = [(at, each.axis, int(each.is_stride), each.packed.bits if each.packed else 0) for at, each in sources]
    return " ".join(",".join(map(str, row)) for row in rows)


@_constant
def _variants_kernel(variant: str, *sizes: int) -> str:
    kernel, positions = _objects[variant].kernel(sizes)
    return " ".join(map(str, [kernel.handle, *positions]))


def call_eager(handle: str, settings: tuple[Any, ...], operands: tuple[Any, ...], constants: dict[str, Any]) -> Any:
    values = [_specialized(each) for each in (*settings, *constants.values())]
    variant = _variant(handle, tuple([each is not None for each in operands]), " ".join(constants), *values)
    sizes = []
    for source in _sources(variant).split():
        at, axis, is_stride, bits = [int(each) for each in source.split(",")]
        size = operands[at].stride(axis) if is_stride else operands[at].shape[axis]
        sizes.append(_specialized(size * (operands[at].element_size() * 8 // bits if bits else 1)))
    kernel, *positions = _variants_kernel(variant, *sizes).split()
    return TracedKernel(kernel)(*[operands[int(each)] for each in positions])


@_constant
def _tuned_kernel(handle: str, names: str, *values: Any) -> str:
    """Dynamo passes the real tensors of the traced call."""
    tuned, (arguments, keywords) = _objects[handle], _split(names, values)
    kernel = tuned.compile(*arguments, **keywords)
    _kept.append(kernel)
    return " ".join(map(str, [kernel.handle, *tuned.jit_impl.positions(kernel)]))


def call_tuned(handle: str, arguments: tuple[Any, ...], keywords: dict[str, Any], operands: tuple[Any, ...]) -> Any:
    values = [_specialized(each) for each in (*arguments, *keywords.values())]
    for each in values:
        _specialized(tuple(each.shape) if isinstance(each, sys.modules["torch"].Tensor) else ())
    kernel, *positions = _tuned_kernel(handle, " ".join(keywords), *values).split()
    return TracedKernel(kernel)(*[operands[int(each)] for each in positions])
