"""`T.prim_func`: a kernel function, before it is compiled."""

import contextlib
import contextvars
import copy
import functools
import re
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from . import compiler, session, terms
from .capture import Traced
from .definitions import definition_of
from .errors import CompileError, MissingAttribute
from .library import Parameter
from .recording import c_name
from .request import Request, definitions_in

# Names that say nothing of a kernel, which then goes by its factory's.
_BLANK_NAME = re.compile(r"_*(main|kernel|func|fn|impl|program|prim_func)?_*\d*")
#: The attributes that stand for an argument of `tilelang.compile`.
OPTIONS = {f"tilelang_{name}": name for name in ("out_idx", "pass_configs", "compile_flags")}

_is_compiled_next = contextvars.ContextVar("is_compiled_next", default=False)


def kernel_name(function: types.FunctionType) -> str:
    names = [each for each in function.__qualname__.split(".") if each != "<locals>"]
    stem = Path(function.__code__.co_filename).stem
    return c_name(next((each for each in [*names[::-1], stem] if not _BLANK_NAME.fullmatch(each)), "kernel"))


class PrimFunc:
    """A kernel function with the values that it saw when it was made."""

    def __init__(self, name: str, value: object, function: types.FunctionType) -> None:
        self.request, self.orig_func = Request.of(name, value), function
        self.given_attrs: dict[str, Any] = {}  # From outside the function.
        self.is_simplified = False  # TileLang's simplifier drops the tensors that a kernel does not use.

    def trace(self) -> dict[str, Any]:
        """Runs the function's Python. What that asks of live objects keeps the answers that it gets now."""
        request = self.request.afresh()
        try:
            return compiler.value_of(request)
        finally:
            self.request = request.settled()

    @functools.cached_property
    def _own_attrs(self) -> dict[str, Any]:
        traced = self.trace()
        attrs: dict[str, Any] = {"global_symbol": self.orig_func.__name__}
        if count := traced.get("returned"):
            attrs["tilelang_out_idx"] = list(range(-count, 0))
        for name, value in traced.get("annotations", ()):
            if name == "annotate_pass_configs":
                attrs.setdefault("tilelang_pass_configs", {}).update(value)
            elif name == "annotate_compile_flags":
                attrs.setdefault("tilelang_compile_flags", []).extend([value] if isinstance(value, str) else value)
            else:
                attrs |= value
        return attrs

    @property
    def attrs(self) -> dict[str, Any]:
        return self._own_attrs | self.given_attrs

    def with_attrs(self, attrs: Mapping[str, object]) -> "PrimFunc":
        for key, value in attrs.items():
            if key not in ("global_symbol", *OPTIONS) and not (key in ("tir.noalias", "tirx.noalias") and value):
                raise CompileError(f"tirc takes no attribute {key}={value!r} from outside a kernel; use T.func_attr")
        other = copy.copy(self)
        other.given_attrs = {**self.given_attrs, **attrs}
        return other

    def with_attr(self, key: str | Mapping[str, object], value: object = None) -> "PrimFunc":
        return self.with_attrs({key: value} if isinstance(key, str) else key)

    def script(self, *arguments: object, **keywords: object) -> str:
        return next(definitions_in(self.request.value)).text

    __str__ = script

    def show(self, *arguments: object, **keywords: object) -> None:
        print(self)

    def signature(self, parameters: list[Parameter]) -> list[Parameter]:
        """Those of a compiled entry that the source has."""
        return [each for each in parameters if each.kind != "size" and (each.is_used or not self.is_simplified)]

    @functools.cached_property
    def params(self) -> list[Parameter]:
        return self.signature(session.find(self.request)[1].parameters)

    @property
    def buffer_map(self) -> dict[Parameter, Parameter]:
        return {each: each for each in self.params if each.kind == "tensor"}

    @property
    def body(self) -> Any:
        raise MissingAttribute("PrimFunc.body")


@contextlib.contextmanager
def compiled_next() -> Iterator[None]:
    """A kernel that is defined in here is about to be compiled, which finds its errors at no further cost."""
    token = _is_compiled_next.set(True)
    try:
        yield
    finally:
        _is_compiled_next.reset(token)


def prim_func(func: Any = None, **options: object) -> Any:
    """Raises what the kernel's own Python does, as TileLang would here, so that a factory's caller can catch it.

    Any other error waits for the compilation, as do those of a kernel that stands beside others: it may be tirc's own
    shortcoming, in a kernel that the program never compiles.
    """
    if func is None:
        return prim_func
    made = PrimFunc(kernel_name(func), terms.apply("tilelang.language.prim_func", Traced(func)), func)
    definition = definition_of(func)
    is_checked = definition is not None and definition.is_factorys_only_kernel and not _is_compiled_next.get()
    if is_checked or made.request.live.by_label:  # A live object may change before the kernel is compiled.
        try:
            made.trace()
        except CompileError as error:
            if is_checked and error.is_programs_fault:
                raise
    return made


def apply_simplify(func: PrimFunc, inline_let: bool = False) -> PrimFunc:
    simplified = copy.copy(func)
    simplified.is_simplified = True
    vars(simplified).pop("params", None)
    return simplified


def simplify_prim_func(factory: Callable[..., PrimFunc]) -> Callable[..., PrimFunc]:
    return functools.wraps(factory)(lambda *arguments, **keywords: apply_simplify(factory(*arguments, **keywords)))
