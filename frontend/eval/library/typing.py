"""Annotations are seldom evaluated, so this has only what a running program can notice."""

from collections import _add_tuple_fields, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence  # noqa: F401

TYPE_CHECKING = False
Dict, FrozenSet, List, Set, Tuple, Type = dict, frozenset, list, set, tuple, type


class _Parameters:
    """`Union[int, str]` is the tuple of its parameters, as isinstance() and get_args() want it."""

    def __init__(self, *implied):
        self.implied = implied

    def __getitem__(self, parameters):
        return (parameters if isinstance(parameters, tuple) else (parameters,)) + self.implied


Annotated = ClassVar = Final = Literal = Union = _Parameters()
Optional = _Parameters(type(None))
get_args = tuple


class Any:
    pass


class TypeVar:
    def __init__(self, name, *constraints, **options):
        self.__name__ = name

    def __or__(self, other):
        return Any

    __ror__ = __or__


ParamSpec = TypeVar


class Generic:
    __slots__ = ()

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
