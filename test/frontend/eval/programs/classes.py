import functools
from abc import ABC, abstractmethod
from dataclasses import FrozenInstanceError, InitVar, asdict, astuple, dataclass, field, fields, replace
from enum import Enum, Flag, IntEnum, auto
from types import SimpleNamespace
from typing import ClassVar, Generic, Literal, NamedTuple, Optional, TypeVar, get_args

Item = TypeVar("Item")


class Shape(ABC, Generic[Item]):
    made = 0

    def __init__(self, name):
        self.name = name
        Shape.made += 1

    @abstractmethod
    def parts(self):
        return ["shape"]

    @classmethod
    def named(cls):
        return cls(cls.__name__)

    @staticmethod
    def twice(x):
        return 2 * x

    @property
    def size(self):
        return self._size

    @size.setter
    def size(self, value):
        self._size = self.twice(value)

    @functools.cached_property
    def costly(self):
        print("computed")
        return 1


class Left(Shape[int]):
    def parts(self):
        return ["left", *super().parts()]


class Right(Shape):
    def parts(self):
        return ["right", *super().parts()]


class Both(Left, Right):
    def __init__(self, name):
        super().__init__(name.lower())


@functools.total_ordering
class Vector:
    def __init__(self, *items):
        self.items = items

    def __repr__(self):
        return f"Vector{self.items}"

    def __add__(self, other):
        return Vector(*[a + b for a, b in zip(self, other)]) if isinstance(other, Vector) else NotImplemented

    def __rmul__(self, factor):
        return Vector(*[factor * a for a in self])

    def __neg__(self):
        return -1 * self

    def __eq__(self, other):
        return self.items == other.items

    def __lt__(self, other):
        return self.items < other.items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]

    def __call__(self, scale=1):
        return sum(self) * scale

    def __getattr__(self, name):
        if name == "x":
            return self[0]
        raise AttributeError(name)


@dataclass(frozen=True, order=True)
class Tile:
    m: int
    n: int = 64
    LIMIT: ClassVar[int] = 256

    @property
    def area(self):
        return self.m * self.n


@dataclass
class Config:
    tile: Tile
    scale: InitVar[int] = 1
    stages: list[int] = field(default_factory=list)
    note: Optional[str] = field(default=None, repr=False, kw_only=True)
    total: int = field(init=False)

    def __post_init__(self, scale):
        self.total = self.tile.area * scale


@dataclass
class Tuned(Config):
    threads: int = 128


class Pair(NamedTuple):
    low: int
    high: int = 9

    def span(self):
        return self.high - self.low


class Policy(IntEnum):
    Square = 0
    Row = auto()
    Alias = 1

    def flipped(self):
        return Policy(1 - self)


class Kind(str, Enum):
    Half = "float16"


class Planet(Enum):
    Earth = (6, 1)

    def __init__(self, mass, moons):
        self.moons = moons


class Access(Flag):
    Read = auto()
    Write = auto()


class Refusal(ValueError):
    def __init__(self, code):
        super().__init__(f"code {code}")
        self.code = code


def main():
    both = Both.named()
    both.size = 4
    print(both.name, both.parts(), both.size, both.costly, both.costly, Shape.made, vars(both), type(both).__name__)
    print(isinstance(both, Right), issubclass(Left, Right), isinstance(True, int), type(1) is int, type(1.0))
    print(Both.__module__, get_args(Literal["a", "b"]), isinstance(None, Optional[int]), (0.75).as_integer_ratio())
    v = Vector(1, 2)
    v += 2 * v
    print(v, -v, v.x, hasattr(v, "y"), getattr(v, "y", 0), v(2), 3 in v, bool(Vector()), v != v, v >= -v, v > v)
    tile = Tile(32)
    print(tile, tile.area, tile == Tile(32, 64), tile > Tile(16), {tile: 1}[Tile(32)], replace(tile, n=8), Tile.LIMIT)
    tuned = Tuned(tile, 2, threads=256, note="n")
    print(tuned, asdict(tuned), astuple(tile), [each.name for each in fields(tuned)], tuned == Config(tile))
    for action in [lambda: setattr(tile, "m", 1), lambda: Tile(), lambda: Tile(1, q=2), lambda: Policy(7)]:
        try:
            action()
        except (FrozenInstanceError, TypeError, ValueError) as error:
            print(type(error).__name__)
    match tile:
        case Tile(m, n=64):
            print("matched", m)
    low, high = Pair(2)
    print(Pair(2), Pair(1, 3).span(), low + high, Pair(1) + (2,), isinstance(Pair(1), tuple), SimpleNamespace(a=1))
    print(list(Policy), Policy["Row"].name, Policy.Alias is Policy.Row, Policy.Row.flipped(), f"{Policy.Row:02}")
    print(Policy.Row == 1, "ab"[Policy.Row], bool(Policy.Square), {0: "z"}[Policy.Square], len(Policy), Policy.Row * 3)
    print(Kind.Half == "float16", Kind.Half, Kind("float16").value, Kind.Half.upper(), Planet.Earth.moons)
    print(Access.Read | Access.Write, Access.Read in Access(3), bool(Access.Read & Access.Write), ~Access.Read)
    try:
        raise Refusal(3) from None
    except ValueError as error:
        print(error, error.code)
