"""Turns a kernel function, and whatever it can reach in the running program, into plain data.

    BLOCK = 128                      {"def": <the text of main>,
    def make(n):                      "closure": {"n": 1024},
        def main(A): ... n // BLOCK   "globals": {"module": "app", "names": {"BLOCK": 128}}}

Of a module, a class or an instance, only the attributes that some captured function mentions are taken. Objects of
other packages are not taken at all: they are *live*, and the compiler asks this process about them (request.py).
docs/recordings.md lists the kinds of node, and frontend/recording/values.cpp reads them.
"""

import ast
import collections
import dataclasses
import enum
import functools
import math
import sys
import sysconfig
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import terms
from .definitions import Definition, annotation_scope, definition_of
from .dtypes import DType
from .errors import CompileError
from .places import with_places

Json = Any

# The compiler has these itself, and its own versions take a kernel's run-time values.
_COMPILERS_MODULES = frozenset(
    "abc builtins collections collections.abc contextlib copy dataclasses enum functools inspect itertools math "
    "numbers operator types typing".split()
)
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
# The special methods that a kernel uses by syntax, without naming them.
_OPERATORS = frozenset(
    f"__{prefix}{name}__"
    for name in "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()
    for prefix in ("", "r", "i")
) | frozenset(
    f"__{name}__"
    for name in "neg pos abs invert eq ne lt le gt ge hash bool int float index len iter next contains getitem "
    "setitem getattr setattr enter exit get set match_args".split()
)


class Traced:
    """A function whose annotations the compiler will evaluate."""

    def __init__(self, function: object) -> None:
        definition = definition_of(function) if isinstance(function, types.FunctionType) else None
        if definition is None or not isinstance(function, types.FunctionType):
            raise CompileError(f"tirc needs the source of {function!r}; define it in a file or a notebook")
        self.function, self.definition = function, definition
        self.scope = annotation_scope(function, definition)

    def __repr__(self) -> str:
        return self.function.__name__


class LiveObjects:
    """The objects that a request names by a label."""

    def __init__(self) -> None:
        self.by_label: dict[str, object] = {}
        self._labels: dict[int, str] = {}
        self.calls: list[terms.Call] = []  # That the request puts off, each after those of its arguments.
        self.exceptions: dict[str, type] = {}  # The program's own classes of them, by name.

    def label(self, value: object) -> str:
        if id(value) not in self._labels:
            is_named = isinstance(value, (types.ModuleType, type)) or isinstance(value, _FUNCTION_TYPES)
            stem = label = getattr(value, "__name__", "object") if is_named else type(value).__name__
            count = 1
            while label in self.by_label:
                label = f"{stem}#{(count := count + 1)}"
            self.by_label[label], self._labels[id(value)] = value, label
        return self._labels[id(value)]

    def copy(self) -> "LiveObjects":
        other = LiveObjects()
        other.by_label, other._labels = dict(self.by_label), dict(self._labels)
        other.calls, other.exceptions = list(self.calls), dict(self.exceptions)
        return other


_FUNCTION_TYPES = (types.FunctionType, types.MethodType, types.BuiltinFunctionType)


@functools.cache
def installed_root(file: str) -> Path | None:
    """The folder of installed packages, or of the standard library, that holds a file."""
    path = Path(file)
    for parent in path.parents:
        if parent.name in ("site-packages", "dist-packages"):
            return parent
    library = Path(sysconfig.get_path("stdlib"))
    return library if path.is_relative_to(library) or file.startswith("<frozen") else None


def is_programs(names: dict[str, Any]) -> bool:
    """Whether the module with these names is compiled from its source: the program's own, or one of kernels."""
    package, file = str(names.get("__name__")).partition(".")[0], names.get("__file__")
    if package == "tirc" or package in sys.stdlib_module_names and (file is None or installed_root(file)):
        return False
    if file is None:
        return "__builtins__" in names or "__path__" in names
    if file.endswith(".py") and installed_root(file) is None:
        return True
    return any(id(value) in terms.compilers_names for value in list(names.values()))


def is_programs_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    is_in_python = bool(cls.__flags__ & (1 << 9))  # Py_TPFLAGS_HEAPTYPE.
    return is_in_python and (module is None or is_programs(vars(module)))


def _compilers_name(value: object) -> str | None:
    if id(value) in terms.compilers_names:
        return terms.compilers_names[id(value)]
    if isinstance(value, terms.Name):
        return value._path
    if isinstance(value, DType):
        return f"tilelang.language.{value}"
    if isinstance(value, types.ModuleType):
        return value.__name__ if value.__name__ in _COMPILERS_MODULES else None
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return str(value)
    if value is Ellipsis or value is NotImplemented:
        return f"builtins.{value}"
    if isinstance(value, (type, *_FUNCTION_TYPES)):
        module, name = (value.__module__ or "").lstrip("_"), getattr(value, "__name__", "")
        if module in _COMPILERS_MODULES and getattr(sys.modules.get(module), name, None) is value:
            return f"{module}.{name}"
    return None


def _has_fixed_hash(value: object) -> bool:
    """Then a set of such values has the same order in every run."""
    return all(map(_has_fixed_hash, value)) if isinstance(value, tuple) else isinstance(value, (int, float))


def _imported(definition: Definition, names: dict[str, Any]) -> dict[str, object]:
    """What each `import` inside a function gives, under the name that frontend/eval/importer.cpp looks for."""
    found = {}
    for node in definition.nodes:
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            try:
                if isinstance(node, ast.ImportFrom):
                    module = __import__(node.module or "", names, None, [alias.name], node.level)
                    key = f"from {'.' * node.level}{node.module or ''} import {alias.name}"
                    found[key] = getattr(module, alias.name)
                else:
                    __import__(alias.name)
                    bound = alias.name if alias.asname else alias.name.partition(".")[0]
                    found[f"import {bound}"] = sys.modules[bound]
            except Exception:  # The kernel may never reach that line; if it does, the compiler reports it.
                continue
    return found


def capture(value: object, live: LiveObjects, as_source: object = None) -> Json:
    """`as_source` is a function or class to take by its source, whichever package it belongs to."""
    return _Capture(live, as_source).run(value)


class _Capture:
    def __init__(self, live: LiveObjects, as_source: object) -> None:
        self._live, self._as_source = live, as_source
        self._nodes: dict[int, tuple[object, dict[str, Json]]] = {}  # By id; the object keeps that from reuse.
        self._numbers = 0
        self._mentioned: set[str] = set()
        self._fillers: list[Callable[[], None]] = []  # Each adds what is newly mentioned to one object's node.
        self._members: dict[type, set[str]] = collections.defaultdict(set)  # Needed though not mentioned.
        self._open_modules: set[int] = set()

    def run(self, value: object) -> Json:
        root = self._value(value)
        size = None
        while size != (size := (len(self._mentioned), len(self._nodes), sum(map(len, self._members.values())))):
            for fill in self._fillers:
                fill()
        return root

    def _value(self, value: Any, may_be_called: bool = True) -> Json:
        if (name := _compilers_name(value)) is not None:
            return {"import": name}
        if isinstance(value, enum.Enum):
            return self._shared(value, lambda node: self._enum_member(node, value))
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return with_places(str.__str__(value))
        if isinstance(value, int):
            return int(value) if -(2**63) <= value < 2**64 else self._value(terms.apply("builtins.int", str(value)))
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else self._value(terms.apply("builtins.float", str(value)))
        if type(value).__module__ == "numpy" and isinstance(value, sys.modules["numpy"].generic):
            return self._value(value.item())
        if isinstance(value, tuple) and not hasattr(value, "_fields"):
            return [self._value(item) for item in value]
        if isinstance(value, (range, slice)):
            return self._value(terms.apply(f"builtins.{type(value).__name__}", value.start, value.stop, value.step))
        if isinstance(value, types.ModuleType) and is_programs(vars(value)):
            return self._module(vars(value), is_open=True)
        if isinstance(value, type):
            self._need(value, _CONSTRUCTORS | {"__call__"})
        elif may_be_called and callable(value):
            self._need(type(value), {"__call__"})
        return self._shared(value, lambda node: self._object(node, value))

    def _need(self, cls: type, names: frozenset[str] | set[str]) -> None:
        for each in cls.__mro__:
            self._members[each] |= names

    def _shared(self, value: object, describe: Callable[[dict[str, Json]], None]) -> Json:
        """Describes an object once. Where it is met again, the first node gets a number."""
        if id(value) not in self._nodes:
            node: dict[str, Json] = {}
            self._nodes[id(value)] = value, node
            describe(node)
            return node
        node = self._nodes[id(value)][1]
        if "live" in node:
            return {"live": node["live"]}
        if "#" not in node:
            node["#"] = self._numbers = self._numbers + 1
        return {"same": node["#"]}

    def _object(self, node: dict[str, Json], value: Any) -> None:
        kind = type(value)
        if isinstance(value, terms.Call):
            self._call(node, self._value(value._callee), value._arguments, value._keywords)
            self._live.calls.append(value)
        elif isinstance(value, terms.Attribute):
            node.update(attribute=value._name, of=self._value(value._owner))
        elif isinstance(value, Traced):
            self._function(node, value.function, value.definition, value.scope)
        elif kind is list:
            node["list"] = [self._value(item) for item in value]
        elif kind in (dict, collections.OrderedDict):
            node["dict"] = [self._value(pair) for pair in value.items()]
        elif kind in (set, frozenset) and all(map(_has_fixed_hash, value)):
            self._call(node, {"import": "builtins._observed_set"}, [kind, tuple(value)], {})
        elif kind in (set, frozenset):
            self._call(node, self._value(kind), [tuple(sorted(value, key=repr))], {})
        elif kind is functools.partial:
            self._call(node, self._value(kind), [value.func, *value.args], value.keywords)
        elif kind in (staticmethod, classmethod):
            self._call(node, self._value(kind), [value.__func__], {})
        elif kind is property:
            self._call(node, self._value(kind), [value.fget, value.fset], {})
        elif kind is functools.cached_property:
            self._call(node, self._value(kind), [value.func], {})
        elif kind is types.SimpleNamespace:
            self._call(node, self._value(kind), [], vars(value))
        elif kind is functools._lru_cache_wrapper and self._definition(value.__wrapped__):
            self._call(node, {"import": "functools.cache"}, [value.__wrapped__], {})
        elif kind is types.MethodType and self._definition(value.__func__):
            node.update(method=self._value(value.__func__), self=self._value(value.__self__, may_be_called=False))
        elif (managed := _context_manager_body(value)) and self._definition(managed):
            self._call(node, {"import": "contextlib.contextmanager"}, [managed], {})
        elif definition := self._definition(value):
            self._function(node, value, definition, None)
        elif isinstance(value, type) and self._takes_class(value):
            self._class(node, value)
        elif isinstance(value, tuple):
            self._call(node, self._type(kind), value, {})
        elif not isinstance(value, (type, list, dict, set)) and self._takes_instance(value):
            self._instance(node, value)
        else:
            node["live"] = self._live.label(value)

    def _call(self, node: dict[str, Json], callee: Json, arguments: Any, keywords: dict[str, object]) -> None:
        node.update(call=callee, arguments=[self._value(each) for each in arguments])
        if keywords:
            node["keywords"] = {name: self._value(each) for name, each in keywords.items()}

    def _definition(self, value: object) -> Definition | None:
        if isinstance(value, types.FunctionType) and (value is self._as_source or is_programs(value.__globals__)):
            return definition_of(value)
        return None

    def _function(
        self, node: dict[str, Json], function: types.FunctionType, source: Definition, scope: dict[str, object] | None
    ) -> None:
        """`scope` is None unless the compiler will evaluate the annotations."""
        self._mentioned |= source.attributes
        code, names = function.__code__, function.__globals__
        node["def"] = source
        closure = dict(scope or {})
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                closure[name] = cell.cell_contents
            except ValueError:  # It has no value yet.
                continue
        if rebound := {name for each in source.nodes if isinstance(each, ast.Nonlocal) for name in each.names}:
            if shared := rebound & set(code.co_freevars):
                raise CompileError(
                    f"{source.file}:{source.line}: error: `{function.__name__}` assigns the factory's variable "
                    f"`{min(shared)}` while a kernel is built; keep the value in a list or an object"
                )
        defaults = dict(zip(code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1]))  # noqa: B905
        defaults |= function.__kwdefaults__ or {}
        for member, values in ("closure", closure), ("defaults", defaults):
            if values:
                node[member] = {key: self._value(values[key], key not in source.only_dotted) for key in sorted(values)}

        node["globals"] = self._module(names, is_open=False)
        captured = self._nodes[id(names)][1]["names"]
        wanted = source.global_names + (source.annotation_names if scope is not None else [])
        values = {name: names[name] for name in wanted if name in names and name not in closure}
        for name, value in (values | _imported(source, names)).items():
            self._add(captured, name, value, name not in source.only_dotted)
        if vars(function):
            self._fill(node, "attributes", lambda: {k: v for k, v in vars(function).items() if k[:2] != "__"})

    def _add(self, captured: dict[str, Json], name: str, value: object, may_be_called: bool = True) -> None:
        if name not in captured:
            captured[name] = None  # The value may lead back here.
            captured[name] = self._value(value, may_be_called)
        elif may_be_called and callable(value):
            self._need(type(value), {"__call__"})

    def _fill(
        self, node: dict[str, Json], member: str, offer: Callable[[], dict[str, object]], needed: set[str] | None = None
    ) -> None:
        """Takes from `offer` what is, or comes to be, mentioned or `needed`."""

        def fill() -> None:
            for name, value in offer().items():
                written = "__" + name.partition("__")[2] if name[0] == "_" != name[1:2] and "__" in name else name
                is_public = "*" in self._mentioned and not name.startswith("__")
                if is_public or name in self._mentioned or name in (needed or ()):
                    self._add(node.setdefault(member, {}), name, value)
                elif written in self._mentioned:  # The compiler does not mangle private names.
                    self._add(node.setdefault(member, {}), written, value)

        self._fillers.append(fill)

    def _module(self, names: dict[str, Any], is_open: bool) -> Json:
        """An open module is a value, so any mentioned name may be read of it."""
        name = Path(names.get("__file__") or "main").stem
        reference = self._shared(names, lambda node: node.update(module=name, names={}))
        if is_open and id(names) not in self._open_modules:
            self._open_modules.add(id(names))
            self._fill(self._nodes[id(names)][1], "names", names.copy)
        return reference

    def _takes_class(self, cls: type) -> bool:
        is_data = issubclass(cls, enum.Enum) or issubclass(cls, tuple) and hasattr(cls, "_fields")
        return is_data or cls is self._as_source or is_programs_class(cls)

    def _takes_instance(self, value: object) -> bool:
        return self._takes_class(type(value)) and not hasattr(value, "__dlpack__")

    def _type(self, cls: type) -> Json:
        """A class that is met only as an instance's type is never called."""
        name = _compilers_name(cls)
        return {"import": name} if name else self._shared(cls, lambda node: self._class(node, cls))

    def _class(self, node: dict[str, Json], cls: Any) -> None:
        node["class"] = cls.__name__
        if issubclass(cls, Exception):
            self._live.exceptions[cls.__name__] = cls
        node["bases"] = [
            self._value(base._base) if "_base" in vars(base) and issubclass(base, terms.Subclass) else self._type(base)
            for base in cls.__bases__
            if issubclass(base, terms.Subclass)
            or self._takes_class(base)
            or base in (int, float, str)
            or issubclass(base, Exception) and base.__module__ == "builtins"
            or base.__module__ == "enum"
        ]
        skipped = {"__slots__", "__dict__", "__weakref__"}
        if "_fields" in vars(cls) and issubclass(cls, tuple):
            defaults = tuple(cls._field_defaults.values())
            fields = terms.apply("collections.namedtuple", cls.__name__, cls._fields, defaults=defaults)
            node["bases"] = [self._value(fields)]
            skipped |= {*cls._fields, "_fields", "_field_defaults", "_make"}
        if issubclass(cls, enum.Enum):
            node["constants"] = {name: self._value(member.value) for name, member in cls.__members__.items()}
            skipped |= {*cls.__members__, *_CONSTRUCTORS, *(name for name in vars(cls) if name[0] == name[-1] == "_")}
            skipped -= {"__str__", "__repr__"}
        if "__dataclass_fields__" in vars(cls):
            self._dataclass(node, cls)
            self._need(cls, _CONSTRUCTORS)

        def is_written_by_hand(member: object) -> bool:
            if isinstance(member, types.FunctionType):
                return member.__globals__.get("__name__") not in sys.stdlib_module_names and bool(definition_of(member))
            return member is not None and not isinstance(member, _SLOT_TYPES)

        members = {name: each for name, each in vars(cls).items() if name not in skipped}
        members = {k: v for k, v in members.items() if is_written_by_hand(v) or v is None and k[:2] != "__"}
        self._members[cls] |= _OPERATORS
        self._fill(node, "attributes", lambda: members, self._members[cls])

    def _dataclass(self, node: dict[str, Json], cls: Any) -> None:
        real = dataclasses.fields(cls)
        fields = [each for each in cls.__dataclass_fields__.values() if "ClassVar" not in str(each.type)]
        kinds = {each.name: "object" if each in real else "InitVar" for each in fields}
        attributes = node["attributes"] = {"__annotations__": self._value(kinds)}
        for field in fields:
            usual = {"default": dataclasses.MISSING, "default_factory": dataclasses.MISSING}
            usual |= {"init": True, "compare": True, "kw_only": False}  # type: ignore[dict-item]
            if options := {key: getattr(field, key) for key in usual if getattr(field, key) is not usual[key]}:
                attributes[field.name] = self._value(terms.apply("dataclasses.field", **options))
        options = {key: getattr(cls.__dataclass_params__, key) for key in ("eq", "order", "frozen", "unsafe_hash")}
        node["decorator"] = self._value(terms.apply("dataclasses.dataclass", **options))

    def _enum_member(self, node: dict[str, Json], member: enum.Enum) -> None:
        self._call(node, self._type(type(member)), [member.value], {})
        self._fill(node, "attributes", lambda: {k: v for k, v in vars(member).items() if k[-1] != "_"})

    def _instance(self, node: dict[str, Json], instance: Any) -> None:
        cls = type(instance)
        node["instance"] = self._type(cls)
        fields = {each.name for each in dataclasses.fields(instance)} if dataclasses.is_dataclass(instance) else set()
        own = [vars(each) for each in cls.__mro__ if self._takes_class(each)]
        has_other_base = any(not self._takes_class(each) for each in cls.__mro__[:-1])
        found = dict(getattr(instance, "__dict__", {}))
        asked: set[str] = set()

        def offer() -> dict[str, object]:
            """Also slots, and what a base from another package supplies."""
            slots = {name for names in own for name, member in names.items() if isinstance(member, _SLOT_TYPES)}
            inherited = {name for name in self._mentioned if has_other_base and not any(name in each for each in own)}
            for name in sorted((slots | inherited) - found.keys() - asked):
                asked.add(name)
                if not name.startswith("__") and hasattr(instance, name):
                    found[name] = getattr(instance, name)
            return found

        self._fill(node, "attributes", offer, fields)


_SLOT_TYPES = (types.MemberDescriptorType, types.GetSetDescriptorType, types.WrapperDescriptorType)


def _context_manager_body(value: object) -> object:
    is_wrapper = isinstance(value, types.FunctionType) and value.__globals__.get("__name__") == "contextlib"
    return getattr(value, "__wrapped__", None) if is_wrapper else None
