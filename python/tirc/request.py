"""A request: one kernel as plain data, with this process's answers to what the compiler asked about live objects."""

import builtins
import functools
import inspect
import json
import math
import operator
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import terms
from .capture import Json, LiveObjects, capture
from .definitions import Definition
from .dtypes import DType
from .places import Place

_BINARY = {
    "+": "add", "-": "sub", "*": "mul", "@": "matmul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "<<": "lshift", ">>": "rshift", "&": "and_", "|": "or_", "^": "xor", "==": "eq", "!=": "ne", "<": "lt",
    "<=": "le", ">": "gt", ">=": "ge", "getitem": "getitem", "contains": "contains",
}  # fmt: skip
_UNARY = {"+": "pos", "-": "neg", "~": "invert", "index": "index"}


def identity(node: Json) -> str:
    """The same wherever the sources lie. Recording::identity of the compiler gives the same data."""

    def portable(leaf: Definition | Place) -> Json:
        return leaf.checksum if isinstance(leaf, Definition) else {"name": leaf.name}

    return json.dumps(node, default=portable, separators=(",", ":"))


def leaves_in(node: Json) -> Iterator[Definition | Place]:
    """What belongs to this machine, and so is left out of the identity."""
    if isinstance(node, (Definition, Place)):
        yield node
    elif isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from leaves_in(child)


def definitions_in(node: Json) -> Iterator[Definition]:
    return (each for each in leaves_in(node) if isinstance(each, Definition))


def places_in(node: Json) -> Iterator[Place]:
    return (each for each in leaves_in(node) if isinstance(each, Place))


def decode(node: Json, live: LiveObjects) -> Any:
    """Of the plain data that the compiler writes."""
    match node:
        case list():
            return tuple(decode(item, live) for item in node)
        case {"list": items}:
            return list(decode(items, live))
        case {"dict": pairs}:
            return dict(decode(pairs, live))
        case {"live": label}:
            return live.by_label[label]
        case {"import": path}:
            package, _, name = path.rpartition(".")
            if package == "builtins":
                return getattr(builtins, name)
            return DType(name).as_torch() if package == "torch" else DType(name)
        case {"call": callee, "arguments": arguments}:
            return decode(callee, live)(*decode(arguments, live))
    return node


class Request:
    def __init__(self, name: str, value: Json, live: LiveObjects, fixed_answers: Iterable[Json] = ()) -> None:
        self.name, self.value, self.live = name, value, live
        self.fixed_answers = tuple(fixed_answers)  # From when the kernel was defined; they are not asked again.
        self._unused = list(self.fixed_answers)
        self.answers: list[Json] = []

    @staticmethod
    def of(name: str, value: object) -> "Request":
        live = LiveObjects()
        return Request(name, capture(value, live), live)

    def afresh(self) -> "Request":
        return Request(self.name, self.value, self.live.copy(), self.fixed_answers)

    def settled(self) -> "Request":
        """One that will get the answers that this did."""
        return Request(self.name, self.value, self.live, self.answers)

    @functools.cached_property
    def key(self) -> str:
        """Without the answers."""
        return identity(self.value)

    def entry(self) -> Json:
        return {"name": self.name, "value": self.value} | ({"answers": self.answers} if self.answers else {})

    def replay(self, earlier: Iterable[Json]) -> bool:
        """Answers an earlier run's questions, until one gets another answer. Returns whether none did."""
        return all(identity(self.answer(each["question"])) == identity(each) for each in earlier)

    def answer(self, question: Json) -> Json:
        if fixed := next((each for each in self._unused if each["question"] == question), None):
            self._unused.remove(fixed)
            self.answers.append(fixed)
            return fixed
        answer = {"question": question}
        try:
            answer["value"] = self._find_answer(question)
        except Exception as error:
            kind = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
            answer |= {"raise": kind.__name__, "message": str(error)}
        self.answers.append(answer)
        return answer

    def _find_answer(self, question: Json) -> Json:
        arguments = decode(question["arguments"], self.live)
        keywords = {name: decode(value, self.live) for name, value in question.get("keywords", {}).items()}
        match question["ask"]:
            case "source":
                return self._source(arguments[0])
            case "call":
                return capture(_call_alone(arguments[0], arguments[1:], keywords), self.live)
            case operation:
                return capture(_operation(operation, len(arguments))(*arguments), self.live)

    def _source(self, callee: Any) -> Json:
        if not isinstance(callee, (type, types.FunctionType, types.MethodType)):
            callee = inspect.unwrap(callee) if hasattr(callee, "__wrapped__") else callee.__call__
        node = capture(callee, self.live, as_source=getattr(callee, "__func__", callee))
        return None if "live" in node else node


def _operation(name: str, operands: int) -> Callable[..., object]:
    table = _UNARY if operands == 1 else _BINARY
    if name in table:
        return getattr(operator, table[name])  # type: ignore[no-any-return]
    return getattr(math, name[5:]) if name.startswith("math.") else getattr(builtins, name)  # type: ignore[no-any-return]


def _call_alone(callee: Callable[..., object], arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
    """NotImplemented, if the call does something that the kernel would miss: uses the language, or changes a list."""

    def state() -> object:
        containers = [each for each in (*arguments, *keywords.values()) if isinstance(each, (list, dict, tuple))]
        return getattr(terms.deferred, "calls", 0), repr(containers)

    before = state()
    try:
        result = callee(*arguments, **keywords)
    except Exception:
        if state() == before:
            raise
    return result if state() == before else NotImplemented
