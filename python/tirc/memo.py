"""How a `jit` function remembers the kernel that it made for some arguments."""

import types
from collections.abc import Callable
from typing import Any

from . import tensors
from .dtypes import DType
from .kernel import Kernel

_PLAIN_TYPES = frozenset({int, float, bool, str, type(None), DType})
_DEPTH = 3  # Of objects and containers within each other; it also ends a cycle.


def state_of(value: object) -> object:
    """What an object that is hashed by its identity, such as `self`, holds now. None for any other value."""
    return _members_of(value, _DEPTH) if type(value).__hash__ is object.__hash__ else None


def _members_of(value: object, depth: int) -> object:
    if isinstance(value, (types.ModuleType, types.FunctionType)):
        return None
    slots = {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}
    members = {**getattr(value, "__dict__", {}), **slots}
    return tuple((name, _snapshot(each, depth)) for name, each in members.items() if not name.startswith("__"))


def _snapshot(member: Any, depth: int) -> object:
    if type(member) in _PLAIN_TYPES:
        return type(member), member
    if isinstance(member, Kernel) or depth == 0:  # A kernel that the object keeps is no input to the next.
        return None
    if isinstance(member, (list, tuple, set, dict)):
        items = member.items() if isinstance(member, dict) else member
        return tuple(_snapshot(each, depth - 1) for each in items)
    if tensors.is_tensor(member):
        return str(getattr(member, "dtype", None)), tuple(getattr(member, "shape", ()))
    return id(member), _members_of(member, depth - 1)


def memoized(table: dict[Any, Any], values: tuple[Any, ...], rest: object, make: Callable[[], Any]) -> Any:
    """What `make` gave for these values, unless an object among them has changed since. A list is not kept."""
    kinds = tuple(map(type, values))  # 1, 1.0 and True are equal, and may give different kernels.
    try:
        found = table.get(key := (values, kinds, rest))
    except TypeError:
        return make()
    states = None if _PLAIN_TYPES.issuperset(kinds) else tuple(map(state_of, values))
    if found is None or found[0] != states:
        found = table[key] = states, make()
    return found[1]
