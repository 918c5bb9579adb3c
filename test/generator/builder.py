"""The state of a program while it grows: its tiles, what is in scope, and random operands made of them."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from program import Program, Shape, Statement, Tensor

COMMON_TYPES = ["float32"] * 5 + ["float16"] * 4 + ["int32"] * 3 + ["bfloat16"] * 2
RARE_TYPES = [
    "int8",
    "int16",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float64",
    "float8_e4m3fn",
    "float8_e5m2",
]
TYPES = COMMON_TYPES * 2 + RARE_TYPES
LARGEST_TILE = 12288
BLOCK_VARIABLES = ["block", "bx", "by", "bz"]
Bounds = dict[str, int]  # Variables, each with the extent that it stays below.


class Impossible(Exception):
    """The step that was drawn does not suit the program so far."""


@dataclass(frozen=True)
class Tile:
    name: str
    shape: Shape
    dtype: str
    space: str


@dataclass(frozen=True)
class Region:
    tile: Tile
    origin: tuple[str, ...]
    extents: Shape

    @property
    def source(self) -> str:
        if self.extents == self.tile.shape and set(self.origin) == {"0"} and self.tile.space != "global":
            return self.tile.name
        sides = (f"{at}:{at} + {extent}" for at, extent in zip(self.origin, self.extents, strict=True))
        return f"{self.tile.name}[{', '.join(sides)}]"

    @property
    def model(self) -> str:
        return f"{self.tile.name}, [{', '.join(self.origin)}], {self.extents}"

    def element(self, offsets: Sequence[str]) -> str:
        """Offsets apply to the last dimensions."""
        padded = ["0"] * (len(self.origin) - len(offsets)) + list(offsets)
        indices = (step if at == "0" else f"{at} + {step}" for at, step in zip(self.origin, padded, strict=True))
        return f"{self.tile.name}[{', '.join(indices)},]"


def whole(tile: Tile) -> Region:
    return Region(tile, ("0",) * len(tile.shape), tile.shape)


class Builder:
    def __init__(self, program: Program, rng: random.Random, sides: list[int], oddness: float = 1) -> None:
        """Tiles have these `sides`. The lower the `oddness`, the more programs take the compiler's fast paths."""
        self.program, self.rng, self.sides, self.oddness = program, rng, sides, oddness
        self.blocks, self.threads = math.prod(program.grid), math.prod(program.threads)
        self.declared: list[Tile] = []  # At the kernel's start, so that their values outlast any loop.
        self.body = program.body
        self.tiles: list[Tile] = []
        self.uniform: Bounds = dict(zip(BLOCK_VARIABLES, (self.blocks, *program.grid), strict=True))
        self.spaces = ["fragment", "fragment", "shared"]
        self.depth = self.names = 0
        self.in_loop = False

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def oddly(self, probability: float) -> bool:
        return self.chance(probability * self.oddness)

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def emit(self, source: str, model: str | None = None) -> None:
        self.body.append(Statement(source, source if model is None else model))

    @contextmanager
    def inside(self, source: str, model: str | None = None, bounds: Bounds | None = None) -> Iterator[None]:
        """What is emitted meanwhile is nested in this statement; what is defined there ends with it."""
        outer = self.body, self.tiles, self.uniform, self.spaces, self.depth, self.in_loop
        inner: list[Statement] = []
        self.body.append(Statement(source, source if model is None else model, inner))
        self.body, self.tiles, self.uniform = inner, list(self.tiles), self.uniform | (bounds or {})
        self.depth += 1
        try:
            yield
        finally:
            self.body, self.tiles, self.uniform, self.spaces, self.depth, self.in_loop = outer

    def parallel(self, variables: Bounds, extents: Sequence[str] = ()) -> AbstractContextManager[None]:
        names, counts = ", ".join(variables), ", ".join(extents or map(str, variables.values()))
        return self.inside(f"for {names} in T.Parallel({counts}):", f"for {names}, in T.parallel({counts}):")

    def variables(self, shape: Shape) -> Bounds:
        return {self.name("i"): extent for extent in shape}

    def attempt(self, step: Callable[["Builder"], None]) -> bool:
        """Takes the step, and takes it back unless the last block is still valid."""
        length, tiles, uniform, declared = len(self.body), list(self.tiles), dict(self.uniform), list(self.declared)
        try:
            step(self)
            if self.program.expect(first_block=-1):
                return True
        except Impossible:
            pass
        del self.body[length:]
        self.tiles, self.uniform, self.declared = tiles, uniform, declared
        return False

    def shape(self, rank: int = 0) -> Shape:
        known = [tile.shape for tile in self.tiles if rank in (0, len(tile.shape))]
        if known and self.chance(0.6):
            return self.rng.choice(known)
        rank = rank or self.rng.choice([1, 2, 2, 2, 3])
        shape = tuple(self.rng.choice(self.sides) for _ in range(min(rank, 2)))
        return (self.rng.randint(1, 3), *shape) if rank == 3 else shape

    def scalar(self, value: int) -> str:
        """A number that the kernel learns only when it is called."""
        name = f"n{value}".replace("-", "_minus")
        self.program.scalars[name] = value
        return name

    def below(self, extent: int) -> str:
        """An index that is the same in every thread."""
        if extent == 1 or self.chance(0.6):
            return str(self.rng.randrange(extent))
        name, bound = self.rng.choice(list(self.uniform.items()))
        return name if bound <= extent else f"{name} % {extent}"

    def tensor(self, shape: Shape, dtype: str, written: bool, values: tuple[int, int] | None = None) -> Tile:
        dynamic = tuple(self.chance(0.04) or self.oddly(0.1) for _ in shape)
        values = values or ((0, 3) if dtype.startswith("u") else (-3, 3))
        tensor = Tensor(self.name("Out" if written else "In"), shape, dtype, written, dynamic, values)
        self.program.tensors.append(tensor)
        return Tile(tensor.name, shape, dtype, "global")

    def cut(self, extent: int) -> int:
        if self.oddly(0.3):
            return max(1, extent - self.rng.choice([1, 5, 8]))
        return extent - 16 if extent > 16 and self.chance(0.2) else extent

    def looked_up(self, index: str, entries: int, bound: int) -> str:
        """An entry of a new table of numbers below `bound`."""
        return f"{self.tensor((entries,), 'int32', False, (0, bound - 1)).name}[{index}]"

    def input(self, shape: Shape, dtype: str) -> Region:
        """Part of a new tensor. It may move with the loops around it, and reach past the tensor's ends."""
        origin, extents = ["0"] * len(shape), list(shape)
        known = list(self.uniform.items())
        movers = known[len(BLOCK_VARIABLES) :][-1:] + [self.rng.choice(known[:3] + known[1:3])]
        for (name, bound), dim in zip(movers, self.rng.sample(range(len(shape)), len(shape)), strict=False):
            if bound <= 12 and self.chance(0.95):
                place = self.looked_up(name, bound, bound) if self.chance(0.08) else name
                origin[dim], extents[dim] = f"{place} * {shape[dim]}", bound * shape[dim]
        if self.oddly(0.15):
            shift = self.rng.choice(["1", "8", self.scalar(self.rng.choice([-8, -1, 2]))])
            origin[self.rng.randrange(len(shape))] += f" + {shift}"
        tile = self.tensor(tuple(map(self.cut, extents)), dtype, written=False)
        return Region(tile, tuple(origin), shape)

    def output(self, shape: Shape, dtype: str) -> Region:
        """This block's part of a new tensor."""
        zeros = ("0",) * (len(shape) - 1)
        if self.chance(0.3):
            tile = self.tensor((self.blocks, *map(self.cut, shape)), dtype, written=True)
            return Region(tile, ("block", "0", *zeros), (1, *shape))
        tile = self.tensor(tuple(map(self.cut, (self.blocks * shape[0], *shape[1:]))), dtype, written=True)
        return Region(tile, (f"block * {shape[0]}", *zeros), shape)

    def allocate(self, shape: Shape, dtype: str = "", space: str = "") -> Tile:
        if math.prod(shape) > min(LARGEST_TILE, 128 * self.threads):
            raise Impossible
        space = space or self.rng.choice(self.spaces)
        tile = Tile(self.name(space[0]), shape, dtype or self.rng.choice(TYPES), space)
        allocation = Statement(
            f'{tile.name} = T.alloc_{space}({shape}, "{tile.dtype}")',
            f'{tile.name} = T.buffer(np.full({shape}, np.nan), "{tile.dtype}")',
        )
        if self.chance(0.6):
            self.program.declarations[tile.name] = allocation
            self.declared.append(tile)
        else:
            self.body.append(allocation)
        self.tiles.append(tile)
        return tile

    def copy(self, source: Region, destination: Region) -> None:
        self.emit(
            f"T.copy({source.source}, {destination.source})", f"T.write({destination.model}, T.read({source.model}))"
        )

    def loaded(self, shape: Shape, dtype: str = "", space: str = "") -> Tile:
        """A new tile, or now and then an earlier one, with new contents."""
        earlier = [tile for tile in self.declared if (tile.shape, tile.dtype, tile.space) == (shape, dtype, space)]
        tile = self.rng.choice(earlier) if earlier and self.chance(0.2) else self.allocate(shape, dtype, space)
        source = self.input(shape, self.rng.choice(TYPES) if self.oddly(0.1) else tile.dtype)
        if not self.chance(0.1):
            self.copy(source, whole(tile))
            return tile
        names = list(variables := self.variables(shape))
        row = self.looked_up(names[0], shape[0], shape[0]) if self.chance(0.6) else names[0]
        with self.parallel(variables):
            self.emit(f"{whole(tile).element(names)} = {source.element([row, *names[1:]])}")
        return tile

    def part(self, tile: Tile, shape: Shape) -> Region:
        extents = (1,) * (len(tile.shape) - len(shape)) + shape
        origin = []
        for side, extent in zip(tile.shape, extents, strict=True):
            unit = self.rng.choice([8, 1]) if self.oddly(0.5) else extent
            origin.append("0" if side - extent < unit else f"{self.below((side - extent) // unit + 1)} * {unit}")
        return Region(tile, tuple(origin), extents)

    def visible(self) -> list[Tile]:
        return [tile for tile in self.tiles if tile.space in self.spaces]

    def any_tile(self) -> Tile:
        outliving = [tile for tile in self.declared if tile.space in self.spaces and tile not in self.tiles]
        if outliving and self.oddly(0.15):
            return self.rng.choice(outliving)
        return self.rng.choice(self.visible()[-6:]) if self.visible() else self.loaded(self.shape())

    def operand(self, shape: Shape, dtype: str = "", space: str = "", reuse: float = 0.75) -> Region:
        """A region of this shape that holds values: of an earlier tile, or of one loaded for the purpose."""
        fitting = [
            tile
            for tile in self.visible()
            if dtype in ("", tile.dtype)
            and space in ("", tile.space)
            and len(tile.shape) >= len(shape)
            and all(side >= extent for side, extent in zip(tile.shape[::-1], shape[::-1], strict=False))
        ]
        exact = [tile for tile in fitting if tile.shape == shape]
        if fitting and self.chance(reuse):
            return self.part(self.rng.choice(exact if exact and self.chance(0.7) else fitting), shape)
        larger = list(shape)
        if self.chance(0.1) or self.oddly(0.1):
            dim = self.rng.randrange(len(shape))
            larger[dim] += self.rng.choice([8, 3]) if self.oddly(0.5) else shape[dim]
        return self.part(self.loaded((2,) * self.chance(0.08) + tuple(larger), dtype, space), shape)

    def result(self, shape: Shape, dtype: str = "") -> Region:
        return self.operand(shape, dtype, reuse=1) if self.chance(0.5) else whole(self.allocate(shape, dtype))
