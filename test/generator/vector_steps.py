"""Steps on vector types. To the model, a vector's lanes are one more dimension."""

from dataclasses import replace

from builder import Builder, Impossible, Region, Tile, whole
from program import INDENT, Shape

LANES = {"float32": [2, 4], "float16": [2, 2, 4, 8], "bfloat16": [2, 4], "int32": [2, 4], "int8": [4, 8]}


def draw_type(b: Builder) -> tuple[str, int]:
    dtype = b.rng.choice(list(LANES))
    return dtype, b.rng.choice(LANES[dtype])


def storage(b: Builder, shape: Shape, dtype: str, written: bool) -> Region:
    """A shared tile, or this block's part of a tensor."""
    if b.chance(0.6):
        return whole(b.loaded(shape, dtype, "shared"))
    tensor = b.tensor((b.blocks, *shape), dtype, written)
    b.program.tensors[-1].dynamic = (False,) * len(tensor.shape)
    return Region(tensor, ("block",) + ("0",) * len(shape), (1, *shape))


def as_vectors(b: Builder, region: Region, lanes: int) -> Region:
    tile = region.tile
    view = Tile(b.name("view"), (*tile.shape[:-1], tile.shape[-1] // lanes), f"{tile.dtype}x{lanes}", tile.space)
    b.emit(
        f'{view.name} = T.view({tile.name}, {view.shape}, "{view.dtype}")',
        f"{view.name} = T.view({tile.name}, 0, {(*view.shape, lanes)})",
    )
    return Region(view, region.origin, (*region.extents[:-1], view.shape[-1]))


def copy_vectors(b: Builder, source: Region, destination: Region, lanes: int) -> None:
    ours, theirs = (Region(each.tile, (*each.origin, "0"), (*each.extents, lanes)) for each in (source, destination))
    b.emit(f"T.copy({source.source}, {destination.source})", f"T.write({theirs.model}, T.read({ours.model}))")


def vector_views(b: Builder) -> None:
    """Copies, moves and arithmetic through views, among steps that see the same bytes as scalars."""
    (dtype, lanes), counts = draw_type(b), b.shape(b.rng.randint(1, 2))
    counts = counts if b.chance(0.7) else (b.rng.choice([130, 512]),)
    shape = (*counts[:-1], counts[-1] * lanes)
    scalars = storage(b, shape, dtype, written=True)
    target, form = as_vectors(b, scalars, lanes), b.rng.choice(["move", "move", "copy", "stage", "arithmetic"])
    if form == "move":
        dim, gap = -b.rng.randint(1, len(counts)), b.rng.choice([1, 2, 8])
        if counts[dim] <= gap:
            raise Impossible
        origin, extents = list(target.origin), list(target.extents)
        origin[dim], extents[dim] = str(gap), counts[dim] - gap
        first, second = b.rng.sample(
            [replace(target, extents=tuple(extents)), Region(target.tile, tuple(origin), tuple(extents))], 2
        )
        copy_vectors(b, first, second, lanes)
    else:
        source = as_vectors(b, storage(b, shape, dtype, written=False), lanes)
        if form == "stage":
            staged = Tile(b.name("s"), counts, source.tile.dtype, b.rng.choice(["shared", "fragment"]))
            b.emit(
                f'{staged.name} = T.alloc_{staged.space}({counts}, "{staged.dtype}")',
                f'{staged.name} = T.buffer(np.full({(*counts, lanes)}, np.nan), "{dtype}")',
            )
            copy_vectors(b, source, source := whole(staged), lanes)
        if form == "arithmetic":
            names, operator = list(b.variables(counts)), b.rng.choice("+-*")
            mirrored = [*names[:-1], b.rng.choice([names[-1], f"{counts[-1] - 1} - {names[-1]}"])]
            line = f"{target.element(names)} = {target.element(names)} {operator} {source.element(mirrored)}"
            listed = ", ".join(names)
            head = f"for {listed} in T.Parallel({', '.join(map(str, counts))}):"
            with b.inside(head, f"for {listed}, lane in T.parallel{(*counts, lanes)}:"):
                b.emit(line, line.replace(",]", ", lane]"))
        else:
            copy_vectors(b, source, target, lanes)
    if scalars.tile.space == "shared":
        b.copy(scalars, b.output(shape, dtype))


def vectorized_shift(b: Builder) -> None:
    """A vectorized loop reads all of its lanes before it writes any."""
    (dtype, lanes), rows, row, lane = draw_type(b), b.rng.choice(b.sides), b.name("i"), b.name("v")
    area = storage(b, (rows, 2 * lanes), dtype, written=True)
    start, end = b.rng.sample(range(lanes + 1), 2)
    ours, theirs = (Region(area.tile, (*area.origin[:-1], str(at)), (*area.extents[:-1], lanes)) for at in (start, end))
    move = f"{theirs.element([row, lane])} = {ours.element([row, lane])} + 1"
    b.emit(
        f"for {row} in T.Parallel({rows}):\n{INDENT}for {lane} in T.vectorized({lanes}):\n{2 * INDENT}{move}",
        f"T.write({theirs.model}, T.read({ours.model}) + 1)",
    )
    if area.tile.space == "shared":
        b.copy(area, b.output(area.extents, dtype))


def vector_slices(b: Builder) -> None:
    """In each row, a slice is read as one vector and stored at another place, which may overlap it."""
    (dtype, lanes), rows, row = draw_type(b), b.rng.choice(b.sides), b.name("i")
    area = storage(b, (rows, 3 * lanes), dtype, written=True)
    start, end = (b.rng.choice([0, 1, lanes, lanes, 2 * lanes]) for _ in range(2))
    prefix = f"{area.tile.name}[{''.join(f'{at}, ' for at in area.origin[:-2])}"
    source, target = (f"{prefix}{row}, {at}:{at + lanes}]" for at in (start, end))
    ours, theirs = (Region(area.tile, (*area.origin[:-1], str(at)), (*area.extents[:-1], lanes)) for at in (start, end))
    b.emit(
        f"for {row} in T.Parallel({rows}):\n{INDENT}{target} = {source} + {source}",
        f"T.write({theirs.model}, 2 * T.read({ours.model}))",
    )
    if area.tile.space == "shared":
        b.copy(area, b.output(area.extents, dtype))
