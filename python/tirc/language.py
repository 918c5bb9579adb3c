"""The names of `tilelang.language` that a factory's own Python needs the results of. The rest are terms."""

import builtins
import functools
import operator
from collections.abc import Callable
from typing import Any

from . import terms
from .capture import Traced
from .dtypes import DType


def _folding(name: str, fold: Callable[..., Any]) -> Callable[..., Any]:
    def function(*operands: Any, **keywords: Any) -> Any:
        if keywords or not all(isinstance(each, int) or type(each).__module__ == "numpy" for each in operands):
            return terms.apply(f"tilelang.language.{name}", *operands, **keywords)
        return fold(*operands)

    function.__name__ = name
    return function


def cdiv(a: Any, b: Any) -> Any:
    return (a + b - 1) // b


def next_power_of_2(x: Any) -> int:
    return 1 << (operator.index(x) - 1).bit_length()


def _sizes(maker: str, name: str, dtype: object = "int32") -> Any:
    sizes = tuple(terms.Size(f"tilelang.language.{maker}", each, dtype) for each in name.replace(",", " ").split())
    return sizes[0] if len(sizes) == 1 else sizes


def macro(func: Any = None, **options: object) -> Any:
    if func is None:
        return functools.partial(macro, **options)
    return terms.apply("tilelang.language.macro", Traced(func), **options)


NAMES: dict[str, object] = {
    "macro": macro,
    "dynamic": functools.partial(_sizes, "dynamic"),
    "symbolic": functools.partial(_sizes, "dynamic"),
    "const": functools.partial(_sizes, "const"),
    "dtype": DType,
    "get_tvm_dtype": lambda value: DType(value),
    "meta_var": lambda value: value,
    "ceildiv": _folding("ceildiv", cdiv),
    "cdiv": _folding("cdiv", cdiv),
    "align_up": _folding("align_up", lambda value, unit: cdiv(value, unit) * unit),
    "floordiv": _folding("floordiv", operator.floordiv),
    "floormod": _folding("floormod", operator.mod),
    "min": _folding("min", builtins.min),
    "max": _folding("max", builtins.max),
}
