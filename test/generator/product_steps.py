"""Steps that multiply matrices, in the forms that the schedule passes look for and in forms close to those."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from builder import TILE_SPACES, Builder, Region, whole
from expressions import mask
from program import Shape
from tile_steps import parallel, reduce

RARE_OPERAND_TYPES = ["float32", "int8", "uint8", "float8_e4m3fn", "float8_e5m2"]
POLICIES = ["Square", "FullRow", "FullCol"]


@dataclass(frozen=True)
class Operand:
    region: Region
    flipped: bool = False  # Whether the region holds the matrix's transpose.

    @property
    def model(self) -> str:
        return f"T.read({self.region.model}).reshape({self.region.extents[-2:]})" + ".T" * self.flipped


def operand_type(b: Builder) -> str:
    return b.rng.choice(RARE_OPERAND_TYPES if b.chance(0.1) or b.oddly(0.3) else ["float16", "float16", "bfloat16"])


def clear(b: Builder, region: Region) -> None:
    b.emit(f"T.clear({region.source})", f"T.write({region.model}, np.zeros({region.extents}))")


def accumulator(b: Builder, dtype: str, columns: int = 0) -> Region:
    sums = "int32" if dtype.endswith("int8") else "float16" if b.oddly(0.15) else "float32"
    shape = (b.sides[0], columns or b.rng.choice(b.sides[1:]))
    if b.chance(0.1) or b.oddly(0.5):
        return b.operand(shape, sums, "fragment", reuse=0.3)
    uncleared = b.rng.random() < 0.12
    region = whole(b.allocate(shape, sums, "fragment", zeroed=uncleared))
    if not uncleared:
        clear(b, region)
    return region


def gemm(b: Builder, left: Operand, right: Operand, c: Region, clears: str, policy: str) -> None:
    flags = f"transpose_A={left.flipped}, transpose_B={right.flipped}, clear_accum={clears}"
    result = f"T.product({left.model}, {right.model}).squeeze()"
    b.emit(
        f"T.gemm({left.region.source}, {right.region.source}, {c.source}, {flags}, policy=T.GemmWarpPolicy.{policy})",
        f"T.write({c.model}, {result} + (0 if {clears} else T.read({c.model})))",
    )


def product(b: Builder, c: Region, dtype: str, given: dict[str, Region] | None = None, fresh: bool = False) -> None:
    """Multiplies into `c`, which holds no values yet if `fresh`. Operands that are not given are found or loaded."""
    given = given or {}
    m, n = c.extents[-2:]
    k = given["A"].extents[-1] if "A" in given else given["B"].extents[-2] if given else b.sides[1 + b.oddly(0.2)]
    operands = []
    for shape, name, flips, strays in (((m, k), "A", 0.15, 0.3), ((k, n), "B", 0.5, 0.02)):
        flipped = name not in given and b.chance(flips)
        space = b.rng.choice(TILE_SPACES) if b.chance(strays) else "shared"
        stored: Shape = shape[::-1] if flipped else shape
        operands.append(Operand(given.get(name) or b.operand(stored, dtype, space, reuse=0.3), flipped))
    clears = "True" if fresh else b.rng.choice(["False"] * 5 + ["True", f"{b.rng.choice(list(b.uniform))} == 0"])
    gemm(b, operands[0], operands[1], c, clears, b.rng.choice(POLICIES))


def multiply(b: Builder) -> None:
    dtype = operand_type(b)
    product(b, accumulator(b, dtype), dtype)


def scaled_product(b: Builder, c: Region, dtype: str) -> None:
    """As with block scales: threads read a fetched tile by ordinary loads, before or after the product."""
    shape = c.extents[-2:]
    dims = b.rng.choice([slice(0, 2), slice(0, 1), slice(1, 2)])
    scales = b.loaded(shape[dims], b.rng.choice(["float32", "float16", "int8"]), "shared")
    if b.chance(0.5):
        b.copy(whole(scales), whole(scales := b.allocate(scales.shape, scales.dtype, "fragment")))
    part = whole(b.allocate(shape, c.tile.dtype, "fragment"))
    product(b, part, dtype, fresh=True)
    names = list(variables := b.variables(shape))
    scale = f'T.cast({whole(scales).element(names[dims])}, "{c.tile.dtype}")'
    with b.parallel(variables):
        b.emit(f"{c.element(names)} += {part.element(names)} {b.rng.choice('*+')} {scale}")


def converted_product(b: Builder, c: Region, dtype: str) -> None:
    """As with quantised weights: threads convert a fetched tile, and the result is an operand."""
    name = b.rng.choice("AAB")
    shape = (c.extents[-2], b.sides[1]) if name == "A" else (b.sides[1], c.extents[-1])
    stored = b.loaded(shape, "uint8" if dtype == "uint8" else b.rng.choice(["int8", "float32", dtype]), "shared")
    operand = whole(b.allocate(shape, dtype, b.rng.choice(TILE_SPACES) if name == "A" else "shared"))
    names = list(variables := b.variables(shape))
    with b.parallel(variables):
        b.emit(f'{operand.element(names)} = T.min(T.cast({whole(stored).element(names)}, "float32"), 2)')
    product(b, c, dtype, {name: operand})


def rescale(b: Builder, c: Region, scores: Region) -> None:
    """Changes the second product's sums by a figure for each row of the first's."""
    peaks = whole(b.allocate(scores.extents[:1], scores.tile.dtype, "fragment"))
    b.emit(f"T.reduce_max({scores.source}, {peaks.source})", f"T.write({peaks.model}, T.read({scores.model}).max(1))")
    names = list(variables := b.variables(c.extents[-2:]))
    with b.parallel(variables):
        b.emit(f"{c.element(names)} = {peaks.element(names[:1])} - {c.element(names)}")


def chained_products(b: Builder, c: Region, dtype: str) -> None:
    """As in attention: the first product, masked and changed by some arithmetic, is an operand of the second."""
    shape = (c.extents[-2], b.sides[1])
    given = {"B": whole(b.loaded((shape[1], c.extents[-1]), dtype, "shared"))} if b.chance(0.5) else {}
    scores = whole(b.allocate(shape, c.tile.dtype, "fragment"))
    fresh = b.chance(0.5)
    if not fresh:
        clear(b, scores)
    product(b, scores, dtype, fresh=fresh)
    extras: list[Callable[[Builder], None]] = [
        parallel,
        partial(reduce, source=scores),
        *[partial(rescale, c=c, scores=scores)] * 2,
    ]
    if b.chance(0.4):
        b.attempt(b.rng.choice(extras))
    given["A"] = whole(b.allocate(shape, dtype, b.rng.choice(["fragment"] * 3 + ["shared"])))
    names = list(variables := b.variables(shape))
    with b.parallel(variables):
        arms = b.rng.sample([f'T.max(T.min(T.cast({scores.element(names)}, "float32"), 2), 0)', "1.0"], 2)
        b.emit(f"{given['A'].element(names)} = T.if_then_else({mask(b, variables)}, {', '.join(arms)})")
    if b.chance(0.3):
        b.attempt(b.rng.choice(extras))
    product(b, c, dtype, given)
