"""What Python must know of an eager function, whose own body is the kernel, before it can ask for that kernel.

Which parameters are the kernel's operands, and which extent of which tensor gives each `T.const`. The rules for the
first are those of frontend/dialects/tilelang/survey.cpp.
"""

import ast
import contextlib
import dataclasses
import types
from collections.abc import Iterator
from typing import Any

from . import tensors, terms
from .capture import Traced
from .dtypes import DType

_SCALAR_STEMS = ("int", "uint", "float", "bfloat", "bool", "half", "double", "long", "short")


def _last_name(node: ast.AST | None) -> str:
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _last_name(inner)
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
    return ""


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Looks into compound statements, but not into functions and classes."""
    for statement in body:
        yield statement
        if isinstance(statement, (ast.If, ast.For, ast.While, ast.With, ast.Try)):
            yield from _statements(statement.body + getattr(statement, "orelse", []))


def _is_run_time(annotation: ast.expr | None) -> bool:
    name = _last_name(annotation)
    if name.endswith("Tensor") or name in ("Buffer", "ptr", "handle"):
        return True
    return isinstance(annotation, ast.Attribute) and name.startswith(_SCALAR_STEMS)


def _declared(statement: ast.stmt) -> str | None:
    match statement:
        case ast.AnnAssign(annotation=ast.Name(id="int" | "float" | "bool" | "str")):
            return None
        case ast.AnnAssign(target=ast.Name(id=name), value=None):
            return name
    return None


def _parameters(node: ast.FunctionDef) -> list[ast.arg]:
    return node.args.posonlyargs + node.args.args + node.args.kwonlyargs


def is_eager(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef):
        return False
    found = any(_last_name(each.annotation).endswith("Tensor") for each in _parameters(node))
    for statement in _statements(node.body):
        match statement:
            case ast.FunctionDef(decorator_list=decorators) if "prim_func" in map(_last_name, decorators):
                return False
            case ast.With(items=[first, *_]):
                found |= _last_name(first.context_expr).endswith("Kernel")
            case ast.AnnAssign(annotation=annotation, value=None):
                found |= _is_run_time(annotation)
            case ast.Assign(value=ast.Call() as call):
                found |= _last_name(call) == "const" and isinstance(next(iter(call.args), None), ast.Constant)
    return found


def operand_names(node: ast.FunctionDef) -> list[str]:
    declared = set(map(_declared, _statements(node.body)))
    return [each.arg for each in _parameters(node) if each.arg in declared or _is_run_time(each.annotation)]


@dataclasses.dataclass(frozen=True)
class Source:
    """Where a `T.const` stands by itself in a tensor's type."""

    operand: str
    axis: int
    is_stride: bool
    packed: DType | None  # The element type, if the tensor's own unit along this axis holds several.

    def read(self, tensor: Any) -> Any:
        value = tensors.strides_of(tensor)[self.axis] if self.is_stride else tensor.shape[self.axis]
        return value * tensors.packing(tensor, self.packed) if self.packed else value


def _tensor_type(annotation: object) -> dict[str, Any]:
    if not isinstance(annotation, terms.Call):
        return {}
    callee, arguments = annotation._callee, annotation._arguments
    if callee is terms.Name("operator.getitem"):
        callee, index = arguments
        arguments = index if isinstance(index, tuple) else (index,)
        if not any(isinstance(each, (tuple, list, str)) for each in arguments):
            arguments = (arguments,)  # `T.Tensor[M, N]`.
    order = ("shape", "strides", "dtype") if "Strided" in repr(callee) else ("shape", "dtype", "data", "strides")
    return dict(zip(order, arguments, strict=False)) | annotation._keywords


class _Rehearsal:
    """Runs a function's assignments with terms for its constants, until each operand has its type."""

    def __init__(self, traced: Traced, values: dict[str, object], operands: list[str]) -> None:
        function = traced.function
        self._file = traced.definition.file
        self._scope = function.__globals__ | traced.scope
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                self._scope[name] = cell.cell_contents
        self._scope |= values | {name: types.SimpleNamespace() for name in operands}
        self._open = set(operands)
        self.sources: dict[str, list[Source]] = {}

    def _evaluate(self, node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), self._file, "eval"), self._scope)

    def run(self, body: list[ast.stmt]) -> None:
        for statement in body:
            if not self._open:
                return
            with contextlib.suppress(Exception):  # What is wrong with the function is for the compiler to say.
                if isinstance(statement, ast.If):
                    self.run(statement.body if self._evaluate(statement.test) else statement.orelse)
                elif isinstance(statement, ast.AnnAssign) and (name := _declared(statement)) in self._open:
                    self._open.remove(str(name))
                    self._declare(str(name), _tensor_type(self._evaluate(statement.annotation)))
                elif not isinstance(statement, (ast.Expr, ast.With, ast.For, ast.While, ast.Assert, ast.Return)):
                    exec(compile(ast.Module([statement], []), self._file, "exec"), self._scope)

    def _declare(self, operand: str, tensor: dict[str, Any]) -> None:
        dtype = DType(tensor.get("dtype", "float32")) if not isinstance(tensor.get("dtype"), terms.Term) else None
        self._scope[operand] = types.SimpleNamespace(**tensor)
        for member in "shape", "strides":
            extents = tensor.get(member)
            extents = extents if isinstance(extents, (tuple, list)) else [extents]
            for axis, extent in enumerate(extents):
                if isinstance(extent, terms.Size) and extent._is_constant:
                    is_scaled = (axis == len(extents) - 1) == (member == "shape")
                    packed = dtype if is_scaled and dtype and dtype.bits < 8 else None
                    self.sources.setdefault(extent.name, []).append(Source(operand, axis, member == "strides", packed))


def constant_sources(traced: Traced, values: dict[str, object], operands: list[str]) -> dict[str, list[Source]]:
    """`values` are those of the other parameters."""
    node = traced.definition.node
    assert isinstance(node, ast.FunctionDef)
    rehearsal = _Rehearsal(traced, values, operands)
    rehearsal.run(node.body)
    return rehearsal.sources
