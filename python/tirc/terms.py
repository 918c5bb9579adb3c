"""Values of the kernel language that a factory makes outside its kernel.

A factory runs in Python, where `T.dynamic("m") * 2` or `T.Layout(...)` cannot be computed. Each gives a term, which
remembers how it was made, and the compiler makes the value again. Where Python needs the answer, as in
`range(term)`, the compiler is asked at once.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .errors import CompileError

# How many calls of the language this thread has put off. A helper that makes any has to be run by the compiler.
deferred = threading.local()


def _programs_place() -> str:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Term:
    """Its members are private, since any public name is the value's own attribute."""

    # Whether its calls and attributes are asked for at once, and stay terms only if they are not plain data.
    _is_eager = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name.startswith(("_pytest", "_ipython", "_dynamo", "_torch")):
            raise AttributeError(name)
        return self._settle(Attribute(self, name))

    def __setattr__(self, name: str, value: object) -> None:
        raise CompileError(f"{self!r} can be changed only inside a kernel or a macro")

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self._settle(Call(self, arguments, keywords))

    def __getitem__(self, index: object) -> Any:
        return self._settle(apply("operator.getitem", self, index))

    def __enter__(self) -> None:
        raise CompileError(
            f"{_programs_place()}: error: `with {self!r}` can stand only in a kernel or a macro, whose source tirc "
            "needs; text that is given to exec() must be in a file, or in `linecache`"
        )

    def __exit__(self, *exception: object) -> None:
        pass

    def _settle(self, result: "Term") -> Any:
        if not self._is_eager:
            return result
        vars(result)["_is_eager"] = True
        return _evaluate(result).get("value", result)

    def _as(self, builtin: str) -> Any:
        return _evaluate(apply("builtins." + builtin, self))["value"]

    def __bool__(self) -> bool:
        return bool(self._as("bool"))

    def __index__(self) -> int:
        return int(self._as("int"))

    def __float__(self) -> float:
        return float(self._as("float"))

    def __iter__(self) -> Iterator[Any]:
        items = apply("builtins.tuple", self)
        vars(items)["_is_eager"] = True
        return (items[index] for index in range(items._as("len")))

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Term) and bool(apply("builtins.isinstance", value, self))

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (type("Base", (Subclass,), {"_base": self}),)

    def __deepcopy__(self, memo: object) -> "Term":
        return self

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> Any:
        return Comparison(Name("operator.eq"), (self, other), {})

    def __ne__(self, other: object) -> Any:
        return Comparison(Name("operator.ne"), (self, other), {})


class Name(Term):
    """A name in one of the compiler's own modules. There is one object for each."""

    _all: dict[str, "Name"] = {}
    _path: str

    def __new__(cls, path: str, is_eager: bool = False) -> "Name":
        if path not in cls._all:
            name = super().__new__(cls)
            vars(name).update(_path=path, _is_eager=is_eager, __name__=path.rpartition(".")[2])
            cls._all.setdefault(path, name)
        return cls._all[path]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        return Name(f"{self._path}.{name}", self._is_eager)

    def __reduce__(self) -> tuple[object, ...]:
        return Name, (self._path, self._is_eager)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return self._path.replace("tilelang.language.", "T.")


class Attribute(Term):
    _owner: Term
    _name: str

    def __init__(self, owner: Term, name: str) -> None:
        vars(self).update(_owner=owner, _name=name)

    def __repr__(self) -> str:
        return f"{self._owner!r}.{self._name}"


class Call(Term):
    _callee: object
    _arguments: tuple[object, ...]
    _keywords: dict[str, object]
    _place: str  # The file and line of the program that made it.

    def __init__(self, callee: object, arguments: tuple[object, ...], keywords: dict[str, object]) -> None:
        def frozen(value: object) -> object:
            return list(value) if type(value) is list else value

        keywords = {name: frozen(value) for name, value in keywords.items()}
        vars(self).update(_callee=callee, _arguments=tuple(map(frozen, arguments)), _keywords=keywords)
        vars(self)["_place"] = _programs_place()
        deferred.calls = getattr(deferred, "calls", 0) + 1

    def __repr__(self) -> str:
        shown = [*map(repr, self._arguments), *(f"{name}={value!r}" for name, value in self._keywords.items())]
        return f"{self._callee!r}({', '.join(shown)})"


class Comparison(Call):
    """`==` or `!=`. In Python's `if` and `in`, a run-time value equals only itself."""

    def __bool__(self) -> bool:
        left, right = self._arguments
        wanted = self._callee is Name("operator.eq")
        if left is right or not isinstance(right, (Term, int, float, str)) or isinstance(left, Size):
            return (left is right) == wanted
        try:
            return super().__bool__()
        except CompileError:
            return not wanted


class Size(Call):
    """What `T.dynamic` or `T.const` gives for one name."""

    def __init__(self, maker: str, name: str, dtype: object) -> None:
        super().__init__(Name(maker), (name,) if dtype == "int32" else (name, dtype), {})
        vars(self).update(name=name, dtype=dtype, _is_constant=maker.endswith("const"))

    def __repr__(self) -> str:
        return str(self.name)


class Subclass:
    """Stands for a class of the language among a class's bases. Only the compiler can make the instances."""

    _base: Term

    def __new__(cls, /, *arguments: object, **keywords: object) -> Any:
        return Call(cls, arguments, keywords)


def apply(path: str, /, *arguments: object, **keywords: object) -> Call:
    return Call(Name(path), arguments, keywords)


def _evaluate(term: Term) -> dict[str, Any]:
    from .compiler import evaluate  # Which is built on terms.

    return evaluate(term)


def _operator(path: str, is_reflected: bool = False) -> Callable[..., Call]:
    return lambda *operands: apply(path, *(operands[::-1] if is_reflected else operands))


for _name in "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor".split():
    setattr(Term, f"__{_name.rstrip('_')}__", _operator("operator." + _name))
    setattr(Term, f"__r{_name.rstrip('_')}__", _operator("operator." + _name, is_reflected=True))
for _name in "lt le gt ge neg pos invert".split():
    setattr(Term, f"__{_name}__", _operator("operator." + _name))
setattr(Term, "__abs__", _operator("builtins.abs"))  # noqa: B010

# What the stand-in implements in Python, and the compiler has its own of: the name, by the object's id.
compilers_names: dict[int, str] = {}
