"""The state of a program while it grows: its tiles, what is in scope, and random operands made of them."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from layouts import annotation
from program import Program, Shape, Statement, Tensor

COMMON_TYPES = ["float32"] * 5 + ["float16"] * 4 + ["int32"] * 3 + ["bfloat16"] * 2
RARE_TYPES = [
    "bool",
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
LARGEST_TILE = 16384
TILE_SPACES = ["fragment", "fragment", "shared"]
BLOCK_VARIABLES = ["block", "bx", "by", "bz"]
HAS_PDL = "float(tilelang.contrib.nvcc.get_target_compute_version()) >= 9"
Bounds = dict[str, int]  # Variables, each with the extent that it stays below.


class Impossible(Exception):
    """The step that was drawn does not suit the program so far."""


@dataclass(frozen=True)
class Tile:
    name: str
    shape: Shape
    dtype: str
    space: str
    threads: range | None = None  # Those that hold a fragment.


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

    def origin_beside(self, other: "Region") -> str:
        """Spelled as its first element, where that means the same."""
        same = self.extents[-len(other.extents) :] == other.extents and math.prod(self.extents) > 1
        return f"{self.tile.name}[{', '.join(self.origin)},]" if same and self.tile.space == "global" else self.source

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


def tensor_at(element: str, view: Tile) -> str:
    """Makes the view from the element's address."""
    return f'T.make_tensor(T.reinterpret(T.address_of({element}), T.int64), {view.shape}, "{view.dtype}")'


class Builder:
    def __init__(self, program: Program, rng: random.Random, sides: list[int], oddness: float = 1) -> None:
        """Tiles have these `sides`. The lower the `oddness`, the more programs take the compiler's fast paths."""
        self.program, self.rng, self.sides, self.oddness = program, rng, sides, oddness
        self.blocks, self.threads = math.prod(program.grid), math.prod(program.threads)
        self.running = range(self.threads)  # The current thread set.
        self.tilings: dict[str, tuple[str, int]] = {}  # Variables that count the tiles of a size, with their side.
        self.finished: list[Tensor] = []  # What earlier kernels wrote.
        self.declared: list[Tile] = []  # At the kernel's start, so that their values outlast any loop.
        self.body = program.body
        self.tiles: list[Tile] = []
        self.uniform: Bounds = dict(zip(BLOCK_VARIABLES, (self.blocks, *program.grid), strict=True))
        self.depth = self.names = 0
        self.in_loop = False
        self.most_slots = 128  # A tile's elements for each thread. The time to compile grows with it.
        self.multiplies = False  # Whether tensor cores take its sides.
        self.plain = False  # Makes each unlikely choice less likely still, as in the kernels that people write.
        self.textbook = False  # Rules those choices out, and has blocks tile their results by rows and columns.

    @property
    def in_thread_set(self) -> bool:
        return len(self.running) < self.threads

    def chance(self, probability: float) -> bool:
        scale = 1 if probability > 0.3 else 0 if self.textbook else 0.25 if self.plain else 1
        return self.rng.random() < probability * scale

    def oddly(self, probability: float) -> bool:
        return self.chance(probability * self.oddness)

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def emit(self, source: str, model: str | None = None) -> None:
        self.body.append(Statement(source, source if model is None else model))

    def protect(self, tile: Tile, source: str, model: str = "pass") -> None:
        """Emits the author's own synchronisation, which the shrinker must keep while the tile is in use."""
        self.body.append(Statement(source, model, protects=tile.name))

    @contextmanager
    def inside(self, source: str, model: str | None = None, bounds: Bounds | None = None) -> Iterator[None]:
        """What is emitted meanwhile is nested in this statement; what is defined there ends with it."""
        outer = self.body, self.tiles, self.uniform, self.running, self.depth, self.in_loop
        inner: list[Statement] = []
        self.body.append(Statement(source, source if model is None else model, inner))
        self.body, self.tiles, self.uniform = inner, list(self.tiles), self.uniform | (bounds or {})
        self.depth += 1
        try:
            yield
        finally:
            self.body, self.tiles, self.uniform, self.running, self.depth, self.in_loop = outer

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

    def count_tiles(self, variable: str, count: int, side: int) -> str:
        """`count`, as the number of tiles in a run-time size. Tensors that `variable` walks will have that size."""
        size = self.name("size")
        self.program.scalars[size] = count * side - self.rng.choice([0, 0, 1, 8, side - 1]) % side
        self.tilings[variable] = size, side
        return f"T.ceildiv({size}, {side})"

    def walked_tensor(self, extents: Sequence[int], origin: Sequence[str], dtype: str, written: bool) -> Tile:
        """It is about this large, or has the sizes whose tiles the origin counts."""
        steps = {f"{variable} * {side}": size for variable, (size, side) in self.tilings.items()}
        sizes = [steps.get(at, "") for at in origin]
        shape = tuple(self.program.scalars[s] if s else self.cut(e) for s, e in zip(sizes, extents, strict=True))
        if not any(sizes):
            return self.any_tensor(shape, dtype, written)
        tile = self.tensor(shape, dtype, written)
        self.program.tensors[-1].sizes = tuple(sizes)
        return tile

    def below(self, extent: int) -> str:
        """An index that is the same in every thread."""
        if extent == 1 or self.chance(0.6):
            return str(self.rng.randrange(extent))
        name, bound = self.rng.choice(list(self.uniform.items()))
        return name if bound <= extent else f"{name} % {extent}"

    def tensor(self, shape: Shape, dtype: str, written: bool, values: tuple[int, int] | None = None) -> Tile:
        dynamic = tuple(self.chance(0.04) or self.oddly(0.1) for _ in shape)
        # Where all have one sign, a stray zero shows in a maximum or a minimum.
        ranges = [(0, 3), (1, 3)] if dtype.startswith("u") else [(-3, 3), (-3, 3), (-3, 3), (1, 2), (-2, -1)]
        values = values or ((0, 1) if dtype == "bool" else self.rng.choice(ranges))
        tensor = Tensor(self.name("Out" if written else "In"), shape, dtype, written, dynamic, values)
        self.program.tensors.append(tensor)
        return Tile(tensor.name, shape, dtype, "global")

    def any_tensor(self, shape: Shape, dtype: str, written: bool) -> Tile:
        """Now and then it has gaps, a safe value, or is a view."""
        tile, tensor = self.tensor(shape, dtype, written), self.program.tensors[-1]
        form = self.rng.choice(["gaps", "safe", "view", "pointer"]) if self.chance(0.04) or self.oddly(0.1) else ""
        if form == "safe":
            annotate = Statement(f"T.annotate_safe_value({{{tile.name}: 1}})", f"{tile.name}.safe = 1")
            self.program.declarations[tile.name] = annotate
        elif form == "gaps" and not any(tensor.dynamic):
            padded = [side + self.rng.choice([0, 0, 1, 8, 16]) for side in shape]
            strides = tuple(math.prod(padded[dim + 1 :]) for dim in range(len(shape)))
            tensor.strides = (
                strides if self.chance(0.7) else tuple(math.prod(padded[:dim]) for dim in range(len(shape)))
            )
        elif form in ("view", "pointer") and not any(tensor.dynamic):
            offset = self.rng.choice([0, 16, 48]) * (form == "pointer")
            tensor.shape, tensor.dynamic = (offset + math.prod(shape),), (False,)
            tile = Tile(self.name("View"), shape, dtype, "global")
            view = (
                tensor_at(f"{tensor.name}[{offset}]", tile)
                if form == "pointer"
                else f"T.reshape({tensor.name}, {shape})"
            )
            self.program.declarations[tile.name] = Statement(
                f"{tile.name} = {view}", f"{tile.name} = T.view({tensor.name}, {offset}, {shape})"
            )
        return tile

    def cut(self, extent: int) -> int:
        if self.oddly(0.3):
            return max(1, extent - self.rng.choice([1, 5, 8]))
        return extent - 16 if extent > 16 and self.chance(0.2) else extent

    def looked_up(self, index: str, entries: int, bound: int) -> str:
        """An entry of a new table of numbers below `bound`."""
        dtype = self.rng.choice([self.program.size_type] * 6 + ["int16", "uint8"] * (bound < 256))
        return f"{self.tensor((entries,), dtype, False, (0, bound - 1)).name}[{index}]"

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
        earlier = [each for each in self.finished if len(each.shape) == len(shape)]
        if earlier and self.chance(0.5):
            # A dynamic grid may have more blocks, and under a guard for those a negative index would be refused.
            tensor = self.rng.choice(earlier)
            origin[0] = f"({self.blocks - 1} - block % {self.blocks}) * {shape[0]}"
            return Region(Tile(tensor.name, tensor.shape, tensor.dtype, "global"), tuple(origin), shape)
        return Region(self.walked_tensor(extents, origin, dtype, written=False), tuple(origin), shape)

    def output(self, shape: Shape, dtype: str) -> Region:
        """This block's part of a new tensor."""
        origin, extents = ["0"] * len(shape), list(shape)
        if len(shape) == 2 and self.program.grid[2] == 1 and (self.textbook or self.chance(0.4)):
            for dim, name in enumerate(["by", "bx"] if self.textbook else self.rng.sample(["bx", "by"], 2)):
                origin[dim], extents[dim] = f"{name} * {shape[dim]}", self.uniform[name] * shape[dim]
        elif self.chance(0.3):
            origin, extents = ["block", *origin], [self.blocks, *extents]
        else:
            origin[0], extents[0] = f"block * {shape[0]}", self.blocks * shape[0]
        name, bound = list(self.uniform.items())[-1]
        if name not in BLOCK_VARIABLES and self.chance(0.5):
            origin, extents = [name, *origin], [bound, *extents]
        tile = self.walked_tensor(extents, origin, dtype, written=True)
        return Region(tile, tuple(origin), (1,) * (len(origin) - len(shape)) + shape)

    def allocate(self, shape: Shape, dtype: str = "", space: str = "", zeroed: bool = False) -> Tile:
        """A fragment that is `zeroed` may be read before it is written."""
        if math.prod(shape) > min(LARGEST_TILE, self.most_slots * len(self.running)):
            raise Impossible
        space = space or self.rng.choice(TILE_SPACES)
        owners = self.running if space == "fragment" else None
        tile = Tile(self.name(space[0]), shape, dtype or self.rng.choice(TYPES), space, owners)
        zeroed = space == "fragment" and (zeroed or self.chance(0.1))
        allocation = Statement(
            f'{tile.name} = T.alloc_{space}({shape}, "{tile.dtype}")',
            f'{tile.name} = T.buffer(np.full({shape}, {"0.0" if zeroed else "np.nan"}), "{tile.dtype}")',
        )
        if len(shape) == 2 and (self.chance(0.03) or self.oddly(0.08)):
            allocation.source += "\n" + annotation(self.rng, tile.name, shape, len(owners or ()), 2 * self.most_slots)
        if self.chance(0.6):
            self.program.declarations[tile.name] = allocation
            self.declared.append(tile)
        else:
            self.body.append(allocation)
        self.tiles.append(tile)
        return tile

    def copy(self, source: Region, destination: Region) -> None:
        sides = source.source, destination.source
        if self.chance(0.5) and source.tile != destination.tile:
            sides = source.origin_beside(destination), destination.origin_beside(source)
        self.emit(f"T.copy({', '.join(sides)})", f"T.write({destination.model}, T.read({source.model}))")

    def loaded(self, shape: Shape, dtype: str = "", space: str = "") -> Tile:
        """A new tile, or now and then an earlier one, with new contents."""
        earlier = [t for t in self.reachable(self.declared) if (t.shape, t.dtype, t.space) == (shape, dtype, space)]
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

    def reachable(self, tiles: list[Tile]) -> list[Tile]:
        return [tile for tile in tiles if tile.threads in (None, self.running)]

    def visible(self) -> list[Tile]:
        return self.reachable(self.tiles)

    def any_tile(self) -> Tile:
        outliving = [tile for tile in self.reachable(self.declared) if tile not in self.tiles]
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
