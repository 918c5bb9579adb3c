"""The ways in which a main loop brings a tile into shared memory."""

from collections.abc import Callable
from dataclasses import dataclass

from builder import Builder, Region, Tile, whole
from expressions import mask
from tile_steps import masked


@dataclass(frozen=True)
class Stream:
    """A shared tile that takes the next part of a tensor in each iteration."""

    tile: Tile
    turn: str  # The loop's variable.
    trips: int
    along: int  # The dimension that the loop walks.
    axis: str  # The variable that picks the place in the other dimension, if one does.
    short_side: int = 0  # The tensor's extent there, if it is far less than the tile's.

    @property
    def values(self) -> tuple[int, int]:
        """Small, so that long sums stay exact."""
        return (0, 1) if self.tile.dtype.startswith("u") else (-1, 1) if self.trips > 8 else (-2, 2)


def window(b: Builder, stream: Stream) -> Region:
    """This iteration's part of a new tensor, whose ends may be ragged and whose sizes may be dynamic."""
    tile, along, across = stream.tile, stream.along, 1 - stream.along
    origin, extents = ["0", "0"], list(tile.shape)
    step = b.looked_up(stream.turn, stream.trips, stream.trips) if b.chance(0.25) else stream.turn
    origin[along], extents[along] = f"{step} * {tile.shape[along]}", stream.trips * tile.shape[along]
    if stream.axis:
        origin[across] = f"{stream.axis} * {tile.shape[across]}"
        extents[across] *= b.uniform[stream.axis]
    if b.rng.random() < 0.12:  # The rows' pitch may be no multiple of 16 bytes.
        extents[b.rng.randrange(2)] -= b.rng.choice([1, 2, 4, 8])
    extents[across] = stream.short_side or extents[across]
    tensor = b.walked_tensor([max(extent, 1) for extent in extents], origin, tile.dtype, written=False)
    b.program.tensors[-1].values = stream.values
    return Region(tensor, tuple(origin), tile.shape)


def piece(region: Region, dim: int, start: str, extent: int) -> Region:
    origin, extents = list(region.origin), list(region.extents)
    origin[dim], extents[dim] = f"{origin[dim]} + {start}", extent
    return Region(region.tile, tuple(origin), tuple(extents))


def by_one_copy(b: Builder, stream: Stream) -> None:
    b.copy(window(b, stream), whole(stream.tile))


def by_pieces(b: Builder, stream: Stream) -> None:
    """Several copies, in any order, of which some may come from another tensor or land on each other."""
    dim, count = b.rng.randrange(2), b.rng.choice([2, 2, 4])
    side, source = stream.tile.shape[dim] // count, window(b, stream)
    for place in b.rng.sample(range(count), count) + [b.rng.randrange(count)] * b.chance(0.3):
        source = window(b, stream) if b.rng.random() < 0.2 else source
        taken = b.rng.choice([place, place, count - 1 - place])
        b.copy(piece(source, dim, str(taken * side), side), piece(whole(stream.tile), dim, str(place * side), side))


def by_pages(b: Builder, stream: Stream) -> None:
    """As from a paged KV cache."""
    (rows, columns), count, page = stream.tile.shape, b.rng.choice([1, 2, 2, 4]), b.name("p")
    cache = b.tensor((5, rows // count, columns), stream.tile.dtype, written=False, values=stream.values)
    entry = b.looked_up(
        f"(block * {stream.trips} + {stream.turn}) * {count} + {page}", b.blocks * stream.trips * count, 5
    )
    head = f"for {page} in T.{b.rng.choice(['serial', 'unroll'])}({count}):"
    with b.inside(head, f"for {page} in range({count}):"):
        if b.chance(0.5):
            b.emit(f"{(name := b.name('x'))} = {entry}")
            entry = name
        source = Region(cache, (entry, "0", "0"), (1, *cache.shape[1:]))
        b.copy(source, piece(whole(stream.tile), 0, f"{page} * {rows // count}", rows // count))


def by_gather(b: Builder, stream: Stream) -> None:
    """Rows come from a table, and some lie past the tensor's end."""
    (rows, columns), source = stream.tile.shape, window(b, stream)
    i, j = variables = b.variables((rows, columns))
    entry = b.rng.choice([f"block * {rows} + {i}", f"{stream.turn} * {rows} + {i}"])
    row = b.looked_up(entry, max(b.blocks, stream.trips) * rows, source.tile.shape[0] + b.rng.choice([0, 2]))
    element, zero = f"{source.tile.name}[{row}, {source.origin[1]} + {j}]", f'T.cast(0, "{stream.tile.dtype}")'
    if b.rng.random() < 0.3:
        element = f"T.if_then_else({i} < {b.scalar(b.rng.randrange(rows))}, {element}, {zero})"
    with b.parallel(variables):
        b.emit(f"{stream.tile.name}[{i}, {j}] = {element}")


def by_im2col(b: Builder, stream: Stream) -> None:
    """A convolution's windows. Pixels and taps past the last give zeros."""
    tile, (rows, columns) = stream.tile, stream.tile.shape
    if stream.along == 0:
        by_one_copy(b, stream)
        return
    shape = (
        b.rng.randint(1, 3),
        b.rng.randint(5, 9),
        b.rng.choice([5, 8, 11]),
        b.rng.choice([columns, columns, 16, 24]),
    )
    images = b.tensor(shape, tile.dtype, written=False, values=stream.values)
    b.program.tensors[-1].dynamic = (b.chance(0.4), False, False, False)
    window = ", ".join(str(b.rng.choice(each)) for each in ([1, 2, 3, 3], [1, 1, 2], [1, 1, 2], [0, 1]))
    axis = stream.axis or "0"
    place = f"({axis} * {rows}, {stream.turn} * {columns}), {tile.shape}"
    b.emit(
        f"T.im2col({images.name}, {tile.name}, {axis}, {stream.turn}, {window})",
        f"{tile.name}.data[:] = T.windows({images.name}.data, {place}, {window})",
    )


def by_loop(b: Builder, stream: Stream) -> None:
    source, names = window(b, stream), list(variables := b.variables(stream.tile.shape))
    with b.parallel(variables):
        b.emit(f"{whole(stream.tile).element(names)} = {source.element(names)}")


def by_masked_loop(b: Builder, stream: Stream) -> None:
    """The mask is the tensor's own edge, or hides one more row or column."""
    source, names = window(b, stream), list(variables := b.variables(stream.tile.shape))
    inside = " and ".join(
        f"{start} + {name} < {extent - (b.rng.random() < 0.15)}"
        for start, name, extent in zip(source.origin, names, source.tile.shape, strict=True)
    )
    with b.parallel(variables):
        value = f'T.if_then_else({inside}, {source.element(names)}, T.cast(0, "{stream.tile.dtype}"))'
        b.emit(f"{whole(stream.tile).element(names)} = {value}")


def by_arithmetic(b: Builder, stream: Stream) -> None:
    """Each element comes from two of a tensor, as packed weights and rotary embeddings do."""
    source, (i, j) = window(b, stream), (variables := b.variables(stream.tile.shape))
    rows, columns = stream.tile.shape
    places = [[i, j], [i, f"{j} // 2"], [i, f"{j} + 3"], [f"{rows - 1} - {i}", f"{j} % {columns // 2}"], ["0", j]]
    first, second = (f'T.cast({source.element(b.rng.choice(places))}, "float32")' for _ in range(2))
    with b.parallel(variables):
        b.emit(f"{stream.tile.name}[{i}, {j}] = T.max({first}, {second})")


def by_table(b: Builder, stream: Stream) -> None:
    """A gather whose rows the threads first put in a small tile."""
    (rows, columns), source = stream.tile.shape, window(b, stream)
    table = b.allocate((rows,), "int32", b.rng.choice(["fragment", "shared"]))
    (entry,) = entries = b.variables((rows,))
    row = b.looked_up(f"{stream.turn} * {rows} + {entry}", stream.trips * rows, source.tile.shape[0] + 1)
    with b.parallel(entries):
        b.emit(f"{table.name}[{entry}] = {row}")
    i, j = variables = b.variables((rows, columns))
    with b.parallel(variables):
        b.emit(f"{stream.tile.name}[{i}, {j}] = {source.tile.name}[{table.name}[{i}], {source.origin[1]} + {j}]")


def by_branch(b: Builder, stream: Stream) -> None:
    test = b.rng.choice([f"{stream.turn} % 2 == 0", f"{b.looked_up(stream.turn, stream.trips, 2)} > 0"])
    for head in (f"if {test}:", "else:"):
        with b.inside(head):
            b.rng.choice([by_one_copy, by_one_copy, by_masked_loop, by_pages, by_gather])(b, stream)


def change_in_place(b: Builder, tile: Tile) -> None:
    """Masks a fetched tile, or computes on it."""
    own = whole(tile).element(list(variables := b.variables(tile.shape)))
    with b.parallel(variables):
        if b.chance(0.5):
            b.emit(f'{own} = T.min(T.cast({own}, "float32") + 1, 1)')
            return
        with masked(b, mask(b, variables)):
            b.emit(f"{own} = 0")


def scales(b: Builder, length: int, turn: str, trips: int) -> Tile:
    """A small tile with one factor for each row or column, which is copied or computed."""
    tile = b.allocate(
        (length,), b.rng.choice(["float32", "float32", "float16"]), b.rng.choice(["shared"] * 3 + ["fragment"])
    )
    order = b.rng.choice([1, 1, -1])
    tensor = b.tensor((trips, b.blocks * length)[::order], tile.dtype, written=False, values=(-1, 1))
    source = Region(tensor, (turn, f"block * {length}")[::order], (1, length)[::order])
    if b.chance(0.5):
        b.copy(source, whole(tile))
        return tile
    (i,) = variables = b.variables(tile.shape)
    with b.parallel(variables):
        b.emit(f"{tile.name}[{i}] = 1 - {source.element(['0', i][::order])}")
    return tile


def add_bias(b: Builder, scores: Tile, turn: str, trips: int) -> None:
    """Adds part of a tensor to a fragment, directly or by way of another."""
    source = window(b, Stream(scores, turn, trips, 1, "by"))
    if b.chance(0.4):
        b.copy(source, copied := whole(b.allocate(scores.shape, scores.dtype, "fragment")))
        source = copied
    names = list(variables := b.variables(scores.shape))
    with b.parallel(variables):
        b.emit(f"{whole(scores).element(names)} += {source.element(names)}")


FILLS: list[Callable[[Builder, Stream], None]] = [by_im2col, by_loop, by_masked_loop, by_table]
FILLS += [by_pieces, by_pages, by_gather, by_arithmetic, by_branch] * 2
