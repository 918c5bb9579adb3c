"""`tilelang.jit`: a factory that returns a kernel, or an eager function that is called on tensors."""

import ast
import dataclasses
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

from . import eager, tensors, terms, torch_compile
from .capture import Traced
from .definitions import definition_of
from .errors import ArgumentError
from .kernel import Kernel, compile_all
from .memo import Memo
from .prim_func import PrimFunc, compiled_next, kernel_name

_ABSENT = inspect.Parameter.empty


class Jit:
    __test__ = False  # pytest would take a kernel named `test_...` for a test.

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.func, self.options = function, options
        self.signature = inspect.signature(function)
        self.handle = torch_compile.register(self)

    def __getattr__(self, name: str) -> Any:
        if name in ("out_idx", "target", "target_host", "execution_backend", "pass_configs", "compile_flags"):
            return self.options.get(name)
        raise AttributeError(name)

    def __get__(self, instance: object, owner: object = None) -> Any:
        is_method = instance is not None and next(iter(self.signature.parameters), "") in ("self", "cls")
        return Bound(self, instance) if is_method else self

    def __reduce__(self) -> str:
        return self.func.__qualname__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def get_tir(self, *arguments: Any, **keywords: Any) -> PrimFunc:
        raise NotImplementedError

    def make_kernel(self, func: PrimFunc, **options: Any) -> Kernel:
        function = inspect.unwrap(self.func)
        name = kernel_name(function) if inspect.isfunction(function) else ""
        return Kernel(func, name=name, **self.options | options)

    def compile(self, *arguments: Any, **keywords: Any) -> Kernel:
        with compiled_next():
            func = self.get_tir(*arguments, **keywords)
        return self.make_kernel(func)

    def par_compile(
        self, configs: Iterable[Any], num_workers: int | None = None, ignore_error: bool = False, executor: str = ""
    ) -> list[Kernel | None]:
        with compiled_next():
            funcs = [self.get_tir(**each) if isinstance(each, dict) else self.get_tir(*each) for each in configs]
        return compile_all(self.make_kernel, funcs, num_workers, ignore_error)

    def get_kernel_source(self, *arguments: Any, **keywords: Any) -> str:
        return self.compile(*arguments, **keywords).get_kernel_source()


@dataclasses.dataclass
class Bound:
    """A decorated method, with its instance."""

    function: Any
    instance: object

    def _with_instance(self, method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        is_given = arguments and arguments[0] is self.instance  # As TileLang needs it to be.
        return method(*(() if is_given else (self.instance,)), *arguments, **keywords)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._with_instance(self.function, *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        member = getattr(vars(self).get("function"), name)  # A copy starts with no members.
        is_call = name in ("compile", "get_tir", "get_kernel_source")
        return functools.partial(self._with_instance, member) if is_call else member


class Factory(Jit):
    mode = "lazy"

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, **options)
        self._kernels = Memo(function)

    def get_tir(self, *arguments: Any, **keywords: Any) -> PrimFunc:
        func = self.func(*arguments, **keywords)
        if not isinstance(func, PrimFunc):
            raise TypeError(f"{self.func.__name__} must return a T.prim_func, not {type(func).__name__}")
        return func

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch_compile.call_factory(self.handle, arguments, keywords)
        values = *arguments, *keywords.values()
        key = values, *map(type, values), *keywords  # 1, 1.0 and True are equal, and may give different kernels.
        return self._kernels.get(key, values, lambda: self.compile(*arguments, **keywords))


class _Variant:
    """An eager function's kernels for one choice of its compile-time arguments."""

    def __init__(self, function: "Eager", values: dict[str, object], operands: dict[str, object]) -> None:
        self._function, self._values = function, values
        given = [name for name, value in operands.items() if value is not None]
        self._left_out = {name: None for name in operands if name not in given}
        sources = eager.constant_sources(function.traced, values | self._left_out, given)
        self.sources = {}
        for name, choices in sources.items():
            source = next((each for each in choices if operands[each.operand] is not _ABSENT), None)
            if name not in values and source is not None:
                self.sources[name] = (function.operands.index(source.operand), source)
        self._kernels: dict[tuple[int, ...], tuple[Kernel, list[int]]] = {}

    def measure(self, operands: tuple[Any, ...]) -> tuple[int, ...]:
        try:
            return tuple([source.read(operands[index]) for index, source in self.sources.values()])
        except (AttributeError, IndexError):
            for index, source in self.sources.values():
                given = operands[index]
                if not tensors.is_tensor(given) or len(tensors.with_shape(given).shape) <= source.axis:
                    problem = f"'{source.operand}' must be a tensor of rank {source.axis + 1} or more"
                    raise ArgumentError(f"{self._function.func.__name__}: {problem}") from None
        return tuple([source.read(tensors.with_shape(operands[index])) for index, source in self.sources.values()])

    def prim_func(self, sizes: tuple[int, ...]) -> PrimFunc:
        traced = self._function.traced
        keywords = self._values | self._left_out | dict(zip(self.sources, sizes, strict=True))
        value = terms.apply("tilelang.jit", traced)(**dict(sorted(keywords.items())))
        return PrimFunc(kernel_name(traced.function), value, traced.function)

    def kernel(self, sizes: tuple[int, ...]) -> tuple[Kernel, list[int]]:
        """With the position of each of its inputs among the operands."""
        if sizes not in self._kernels:
            kernel = self._function.make_kernel(self.prim_func(sizes))
            self._kernels[sizes] = kernel, self._function.positions(kernel)
        return self._kernels[sizes]


class Eager(Jit):
    mode = "eager"

    def __init__(self, function: types.FunctionType, **options: Any) -> None:
        super().__init__(function, **options)
        if options.get("out_idx") is not None:
            raise ValueError("out_idx is only supported in lazy mode; an eager function returns tensors from T.empty")
        self.traced = Traced(function)
        assert isinstance(self.traced.definition.node, ast.FunctionDef)
        self.operands = eager.operand_names(self.traced.definition.node)
        parameters = [each for each in self.signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        self._settings = [each.name for each in parameters if each.name not in self.operands]
        self._variants = Memo(function)

        # Python's own binding of arguments is many times faster than inspect's.
        heads = [f"{each.name}=defaults[{index}]" for index, each in enumerate(parameters)]
        heads.insert(sum(each.kind != each.KEYWORD_ONLY for each in parameters), "*")
        head = ", ".join(heads).removesuffix("*").removesuffix(", ")
        settings, operands = ("".join(f"{name}, " for name in names) for names in (self._settings, self.operands))
        text = f"lambda {head}{', ' if head else ''}**_constants: (({settings}), ({operands}), _constants)"
        self.split = eval(text, {"defaults": [each.default for each in parameters]})
        self.split.__qualname__ = function.__name__

    def variant(self, settings: tuple[Any, ...], operands: tuple[Any, ...], constants: dict[str, Any]) -> _Variant:
        def make() -> _Variant:
            values = dict(zip(self._settings, settings, strict=True)) | constants
            if missing := [name for name, value in values.items() if value is _ABSENT]:
                raise TypeError(f"{self.func.__name__}() is missing a value for {', '.join(map(repr, missing))}")
            return _Variant(self, values, dict(zip(self.operands, operands, strict=True)))

        absent = [(each is None) + 2 * (each is _ABSENT) for each in operands]
        key = settings, *map(type, settings), *constants.items(), *absent
        return self._variants.get(key, settings, make)  # type: ignore[no-any-return]

    def positions(self, kernel: Kernel) -> list[int]:
        if unknown := [each.name for each in kernel.inputs if each.name not in self.operands]:
            raise ArgumentError(f"{self.func.__name__}: no tensor gives the size `{unknown[0]}`")
        return [self.operands.index(each.name) for each in kernel.inputs]

    def get_tir(self, *arguments: Any, **keywords: Any) -> PrimFunc:
        settings, operands, constants = self.split(*arguments, **keywords)
        variant = self.variant(settings, operands, constants)
        return variant.prim_func(variant.measure(operands))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        settings, operands, constants = self.split(*arguments, **keywords)
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch_compile.call_eager(self.handle, settings, operands, constants)
        variant = self.variant(settings, operands, constants)
        kernel, positions = variant.kernel(variant.measure(operands))
        inputs = [operands[index] for index in positions]
        for each in inputs:
            if each is _ABSENT:
                name = next(p.name for p, value in zip(kernel.inputs, inputs, strict=True) if value is _ABSENT)
                raise TypeError(f"{self.func.__name__}() is missing a value for '{name}'")
        return kernel(*inputs)


def jit(func: Any = None, **options: Any) -> Any:
    if func is None:
        return functools.partial(jit, **options)
    if isinstance(func, PrimFunc):
        return Kernel(func, **options)
    if isinstance(func, types.MethodType):
        return Bound(jit(func.__func__, **options), func.__self__)
    definition = definition_of(func) if isinstance(func, types.FunctionType) else None
    return (Eager if definition and eager.is_eager(definition.node) else Factory)(func, **options)
