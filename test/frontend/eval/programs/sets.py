"""Sets of numbers have CPython's order after any history; others serve where the order does not show."""

import abc
import copy
import functools
from dataclasses import dataclass

state = 1


def below(limit):
    global state
    state = (state * 1103515245 + 12345) % 2**31
    return (state >> 8) % limit


def numbers():
    scale = (1, 8, 64, -16)[below(4)]
    return [below(24) * scale for _ in range(below((4, 9, 30)[below(3)]))]


def operand(other):
    return (other, other, numbers(), dict.fromkeys(numbers()), frozenset(numbers()))[below(5)]


def step(a, b):
    kind = below(24)
    if kind < 4:
        name = ("update", "difference_update", "intersection_update", "symmetric_difference_update")[kind]
        getattr(a, name)(operand(b))
    elif kind < 8:
        a = getattr(a, ("union", "difference", "intersection", "symmetric_difference")[kind - 4])(operand(b))
    elif kind < 12:
        a = (a | b, a - b, a & b, a ^ b)[kind - 8]
    elif kind < 16:
        keys = dict.fromkeys(numbers()).keys()
        a = (keys | a, keys - a, keys & a, keys ^ a, a | keys, a - keys, a & keys, a ^ keys)[below(8)]
    elif kind < 18:
        for number in numbers():
            a.add(number)
    elif kind < 20:
        for number in list(a)[::2]:
            a.discard(number)
    elif kind == 20:
        a ^= b
    elif kind == 21 and a:
        print(a.pop())
    else:
        a = (set(a), a.copy(), {*b, 5, *numbers()}, copy.copy(a))[below(4)]
    return a


@dataclass(frozen=True)
class Tile:
    rows: int
    columns: int


def histories():
    a, b = set(), set()
    for _ in range(1500):
        a, b = b, step(a, b)
        print(list(b))


def displays():
    print({32, 64, 128, 256, 512}, {1 << 9, -8, 16, 2 * 24, 0, 8}, {0.5, 1.5, 1e30, 2**70}, {(1, 2), (2, 1), (8, 8)})
    print([n for n in {8, 16}], [n for n in {24, 40, 56, 72, 88, 104}], {Tile(64, 32), Tile(32, 64), Tile(8, 8)})
    print(hash(-1), hash((1, 2.5)), hash(2**64), hash(frozenset({1, 2})), hash(-0.1))


NAMES = {"q", "k", "value"}
WIDTHS = {}
TOTAL = 0
for name in NAMES:
    WIDTHS[name] = len(name)
    TOTAL += len(name)


def has_long(names):
    for each in names:
        if len(each) > 3:
            return True
    return False


def strings():
    listed = list(NAMES)
    print(len(listed), "q" in listed, max(NAMES), sum(map(len, NAMES)), any(n == "k" for n in NAMES), has_long(NAMES))
    listed.sort()
    print(listed, sorted(n.upper() for n in NAMES), sorted(WIDTHS.items()), TOTAL, {n: n * 2 for n in NAMES}["q"])
    print(next(n for n in NAMES if len(n) > 1), "k" in WIDTHS.keys(), max(NAMES, key=len), sorted(NAMES - {"q"}))


class Shape(abc.ABC):
    __slots__ = ("size",)

    @abc.abstractmethod
    def area(self): ...


class Square(Shape):
    __slots__ = ()

    def area(self):
        """Doc."""


def enforced():
    for action in (Shape, lambda: setattr(Square(), "other", 1), lambda: setattr(Square(), "size", 1)):
        try:
            print(action())
        except (TypeError, AttributeError) as error:
            print(type(error).__name__)
    calls = []
    cached = functools.lru_cache(maxsize=2)(lambda a, b: calls.append(a) or a)
    print([cached(n, 0) for n in (1, 2, 1.0, 3, 2, 1.0)], calls, Square.area.__doc__)


def main():
    histories()
    displays()
    strings()
    enforced()
