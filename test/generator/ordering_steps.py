"""Steps in which one element is written again and again, by a different thread or unit each time."""

from builder import COMMON_TYPES, Builder, Region, Tile, whole
from expressions import index
from product_steps import accumulator, operand_type, product
from program import Shape
from tile_steps import masked


def revisited(b: Builder, shape: Shape, dtype: str) -> Region:
    """A shared tile with values, or this block's part of a new tensor."""
    return whole(b.loaded(shape, dtype, "shared")) if b.chance(0.3) else b.output(shape, dtype)


def keep(b: Builder, region: Region) -> None:
    if region.tile.space != "global":
        b.copy(region, b.output(region.extents, region.tile.dtype))


def increment(b: Builder, tile: Tile) -> None:
    names = list(variables := b.variables(tile.shape))
    with b.parallel(variables):
        b.emit(f"{whole(tile).element(names)} += 1")


def overlapping_stores(b: Builder) -> None:
    """A tile, often an accumulator, is stored at places that overlap. The later store must win."""
    dtype = operand_type(b) if b.multiplies and b.chance(0.8) else ""
    tile = accumulator(b, dtype).tile if dtype else b.any_tile()
    stored = b.rng.choice(["float16", "float16", "bfloat16", tile.dtype])
    dim, trips = b.rng.choice([0, b.rng.randrange(len(tile.shape))]), b.rng.randint(2, 4)
    step = b.rng.choice([0, 1, 8, 8, 16, 24, 40]) % tile.shape[dim]
    shape = tuple(side + step * (trips - 1) * (each == dim) for each, side in enumerate(tile.shape))
    area = b.output(shape, stored)

    def store_at(place: str) -> None:
        at = len(area.origin) - len(shape) + dim
        origin = (*area.origin[:at], f"{area.origin[at]} + ({place}) * {step}", *area.origin[at + 1 :])
        target = Region(area.tile, origin, area.extents[: -len(shape)] + tile.shape)
        if dtype and len(tile.shape) == 2 and (not b.body or b.chance(0.7)):
            product(b, whole(tile), dtype)
        else:
            increment(b, tile)
        if b.chance(0.15):
            b.emit(f"T.fill({target.source}, 2)", f"T.write({target.model}, np.full({target.extents}, 2))")
        elif b.chance(0.15):
            b.copy(whole(tile), staged := whole(b.allocate(tile.shape, stored, "shared")))
            b.copy(staged, target)
        else:
            b.copy(whole(tile), target)

    if b.chance(0.3):
        for place in b.rng.sample(range(trips), 2):
            store_at(str(place))
    else:
        turn, kind = b.name("k"), b.rng.choice(["serial({})", "serial({})", "Pipelined({}, num_stages=2)"])
        count = b.rng.choice([str(trips), str(trips), b.scalar(trips)])
        with b.inside(f"for {turn} in T.{kind.format(count)}:", f"for {turn} in range({trips}):", {turn: trips}):
            store_at(b.rng.choice([turn, turn, f"{trips - 1} - {turn}", b.looked_up(turn, trips, trips)]))
    if b.chance(0.2):
        b.copy(area, whole(b.allocate(shape, stored)))


def varying_extents(b: Builder) -> None:
    """Each run of a copy or a parallel loop has another extent, and so deals its elements out anew."""
    shape, dtype, trips = b.shape(b.rng.choice([1, 2, 2, 2])), b.rng.choice(COMMON_TYPES), b.rng.randint(2, 4)
    area, dim = revisited(b, shape, dtype), b.rng.choice([-1, -1, 0])
    turn, size, side = b.name("k"), b.name("x"), shape[dim]
    extents = [str(each) for each in shape]
    extents[dim] = size
    with b.inside(f"for {turn} in range({trips}):", bounds={turn: trips}):
        source = b.input(shape, dtype)
        sizes = [b.looked_up(turn, trips, side + 1), f"T.max({side} - {turn} * {b.rng.randint(1, 7)}, 0)"]
        b.emit(f"{size} = {b.rng.choice([*sizes, f'{side} >> {turn}'])}")
        if b.chance(0.5):
            slices, places = [], []
            for region in (source, area):
                spans = ["1"] * (len(region.origin) - len(shape)) + extents
                sides = (f"{at}:{at} + {span}" for at, span in zip(region.origin, spans, strict=True))
                slices.append(f"{region.tile.name}[{', '.join(sides)}]")
                places.append(f"{region.tile.name}, [{', '.join(region.origin)}], [{', '.join(spans)}]")
            b.emit(f"T.copy({slices[0]}, {slices[1]})", f"T.write({places[1]}, T.read({places[0]}))")
        else:
            names = list(variables := b.variables(shape))
            with b.parallel(variables, extents):
                b.emit(f"{area.element(names)} {b.rng.choice(['=', '+='])} {source.element(names)}")
    keep(b, area)


def conditional_owner(b: Builder) -> None:
    """In each run of a parallel loop, a condition picks another iteration to update a row's element."""
    (rows, columns), dtype, trips = b.shape(2), b.rng.choice(COMMON_TYPES), b.rng.randint(2, 4)
    totals, turn = revisited(b, (rows,), dtype), b.name("k")
    with b.inside(f"for {turn} in range({trips}):", bounds={turn: trips}):
        terms = b.operand((rows, columns), dtype) if b.chance(0.4) else b.input((rows, columns), dtype)
        row, column = variables = b.variables((rows, columns))
        owners = [b.looked_up(f"{turn} * {rows} + {row}", trips * rows, columns), b.looked_up(turn, trips, columns)]
        owners += [f"({row} + {turn} * {b.rng.randint(1, 37)}) % {columns}", index(b, columns, {turn: trips})]
        owner = b.rng.choice(owners)
        test = b.rng.choice([f"{column} == {owner}", f"T.And({column} >= {owner}, {column} <= {owner})"])
        with b.parallel(dict(b.rng.sample(list(variables.items()), 2))), masked(b, test):
            b.emit(f"{totals.element([row])} {b.rng.choice(['=', '+=', '+='])} {terms.element([row, column])}")
    keep(b, totals)
