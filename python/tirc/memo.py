"""How a `jit` function remembers the kernel that it made for some arguments.

A factory reads more than its arguments: `self.block`, a global, the items of a list. Each value that it can reach by
name is noted beside the kernel, and a call that finds one changed runs the factory again.
"""

import ast
import contextlib
import dataclasses
import functools
import importlib.util
import itertools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import tensors, terms
from .capture import Traced, is_programs, is_programs_class
from .definitions import Definition, definition_of
from .dtypes import DType

_PLAIN_TYPES = frozenset({int, float, bool, str, type(None), DType})
# The attributes through which an object leads to code, though no function mentions them.
_WRAPPED = {
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    types.MethodType: ("__func__", "__self__"),
    terms.Call: ("_callee", "_arguments", "_keywords"),
    Traced: ("function",),
}

Reading = tuple[Callable[[Any], Any], Any, Any]  # `read`, `source`, and what `read(source)` gave.


def _is_same(now: Any, then: Any) -> bool:
    if type(now) is not type(then):
        return False
    if isinstance(now, tuple):
        return len(now) == len(then) and (all(map(operator.is_, now, then)) or all(map(_is_same, now, then)))
    return now is then or (type(now) in _PLAIN_TYPES or type(now) is bytes) and now == then


def _hold(readings: Iterable[Reading]) -> bool:
    for read, source, then in readings:
        if (now := read(source)) is not then and not _is_same(now, then):
            return False
    return True


def _pairs(table: dict[Any, Any]) -> tuple[Any, ...]:
    return tuple(itertools.chain.from_iterable(table.items()))


def _contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # It has no value yet.
        return None


def _tensor_state(tensor: Any) -> tuple[Any, ...]:
    if hasattr(tensor, "tobytes"):
        return tensor.shape, tensor.tobytes()
    is_counted = hasattr(tensor, "is_inference") and not tensor.is_inference()  # PyTorch counts a tensor's changes.
    return (tensor.data_ptr(), tensor._version) if is_counted else ()


class _Reach:
    """All that some values lead to. Of a module, a class or an instance, only what a function on the way mentions."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.readings: dict[tuple[int, object], Reading] = {}  # By the owner's id and the name.
        self._seen: dict[int, object] = {}
        self._pending = list(roots)
        self._mentioned: set[str] = set()
        self._namespaces: list[tuple[object, Mapping[str, Any]]] = []
        while self._pending:
            while self._pending:
                self._visit(self._pending.pop())
            for owner, names in self._namespaces:
                takes_all = "*" in self._mentioned and not isinstance(owner, types.ModuleType)
                for name in [each for each in names if takes_all or each in self._mentioned]:
                    self._follow(owner, name, names.get, name)
        for owner, names in self._namespaces:  # A new attribute may hide that of a class.
            if not isinstance(owner, types.ModuleType):
                self._note(owner, "*", self._mentioned.difference(names).isdisjoint, names)

    def _note(self, owner: object, name: object, read: Callable[[Any], Any], source: object) -> Any:
        return self.readings.setdefault((id(owner), name), (read, source, read(source)))[2]

    def _follow(self, owner: object, name: object, read: Callable[[Any], Any], source: object) -> None:
        if (id(owner), name) not in self.readings:
            self._pending.append(self._note(owner, name, read, source))

    def _visit(self, value: Any) -> None:
        if type(value) in _PLAIN_TYPES or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if wrapped := next((names for kind, names in _WRAPPED.items() if issubclass(type(value), kind)), None):
            self._pending += [getattr(value, name) for name in wrapped]
        elif isinstance(value, types.FunctionType):
            self._function(value)
        elif isinstance(value, types.ModuleType):
            self._namespaces += [(value, vars(value))] if is_programs(vars(value)) else []
        elif isinstance(value, type):
            for cls in filter(is_programs_class, value.__mro__):
                self._namespaces.append((cls, vars(cls)))
                self._pending += [each for name, each in vars(cls).items() if name[:2] == "__" and callable(each)]
        elif isinstance(value, (tuple, frozenset)):
            self._pending += [*value, type(value)]
        elif isinstance(value, (list, set, dict)):
            self._follow(value, None, _pairs if isinstance(value, dict) else tuple, value)
        elif tensors.is_tensor(value):
            self._note(value, None, _tensor_state, value)
        elif not isinstance(value, terms.Term):
            self._instance(value)

    def _function(self, function: types.FunctionType) -> None:
        self._pending.append(vars(function).get("__wrapped__"))
        names = function.__globals__
        if not is_programs(names) or (source := definition_of(function)) is None:
            return
        self._mentioned |= source.attributes
        self._pending += [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            self._follow(cell, None, _contents, cell)
        for name in names.keys() & {*source.global_names, *source.annotation_names}:
            if isinstance(names[name], types.ModuleType):  # Nearly every factory has some, and none rebinds them.
                self._pending.append(names[name])
            else:
                self._follow(names, name, names.get, name)
        self._imports(source, names.get("__package__"))

    def _imports(self, source: Definition, package: str | None) -> None:
        for node in source.nodes:
            if isinstance(node, ast.Import):
                self._pending += [sys.modules.get(alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                self._mentioned.update(alias.name for alias in node.names)
                with contextlib.suppress(ImportError):
                    name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                    self._pending.append(sys.modules.get(name))

    def _instance(self, value: Any) -> None:
        kind, members = type(value), getattr(value, "__dict__", {})
        self._pending += [kind, members.get("__wrapped__")]
        if kind.__module__.partition(".")[0] == "tirc":
            return
        if dataclasses.is_dataclass(value):
            self._mentioned.update(each.name for each in dataclasses.fields(value))
        self._namespaces.append((value, members))
        if hasattr(kind, "__getattr__"):  # As a torch.nn.Module keeps its parameters and children.
            self._namespaces += [(each, each) for each in members.values() if isinstance(each, dict)]
        for cls in filter(is_programs_class, kind.__mro__):
            for name, slot in vars(cls).items():
                if isinstance(slot, types.MemberDescriptorType):
                    self._follow(value, name, functools.partial(_slot, value), name)


def _slot(owner: object, name: str) -> object:
    return getattr(owner, name, None)


class Memo:
    """What `function`, with the `others` that it uses, made for each key."""

    def __init__(self, function: object, *others: object) -> None:
        self._roots = function, *others
        self._made: dict[object, tuple[list[Reading], Any]] = {}

    def get(self, key: object, arguments: tuple[Any, ...], make: Callable[[], Any]) -> Any:
        """A key that holds a list is not kept."""
        try:
            found = self._made.get(key)
        except TypeError:
            return make()
        if found is None or found[0] and not _hold(found[0]):
            before = _Reach((*self._roots, *arguments)).readings
            made = make()
            # What the function itself changes, such as a count of its calls, is no input to it.
            own = {place for place, reading in before.items() if not _hold([reading])}
            after = _Reach((*self._roots, *arguments)).readings
            found = self._made[key] = [each for place, each in after.items() if place not in own], made
        return found[1]
