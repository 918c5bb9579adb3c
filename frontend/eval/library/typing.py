"""Only what has an effect when a program runs. Every other name is an unknown value, which suits annotations."""

from collections import _add_tuple_fields, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence  # noqa: F401

TYPE_CHECKING = False
Dict, List, Set, Tuple, Type = dict, list, set, tuple, type


class Generic:
    def __class_getitem__(cls, parameters):
        return cls


class Protocol(Generic):
    pass


class NamedTuple(tuple):
    def __new__(cls, name, fields):
        return namedtuple(name, [field for field, _ in fields])

    def __init_subclass__(cls):
        if NamedTuple in cls.__bases__:
            members = cls.__dict__
            names = tuple(members.get("__annotations__", ()))
            _add_tuple_fields(cls, names, {name: members[name] for name in names if name in members})


class TypedDict(dict):
    def __init_subclass__(cls, total=True):
        pass

    def __new__(cls, /, *args, **entries):
        return dict if cls is TypedDict else dict(*args, **entries)


def cast(kind, value):
    return value


def _identity(value):
    return value


def NewType(name, base):
    return _identity


final = overload = override = no_type_check = runtime_checkable = _identity
