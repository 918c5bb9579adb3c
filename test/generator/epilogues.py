"""The ways in which an accumulator reaches global memory."""

from collections.abc import Callable

from builder import Builder, Region, Tile, whole
from expressions import mask
from tile_steps import masked


def result_type(b: Builder, tile: Tile) -> str:
    return b.rng.choice([tile.dtype, tile.dtype, "float16", "float16", "bfloat16"])


def destination(b: Builder, tile: Tile, dtype: str, rows: int) -> Region:
    """If `rows` is given, the tensor has only so many."""
    if rows:
        tensor = b.tensor((rows, b.blocks * tile.shape[1]), dtype, written=True)
        return Region(tensor, ("0", f"block * {tile.shape[1]}"), tile.shape)
    return b.output(tile.shape, dtype)


def perhaps_staged(b: Builder, tile: Tile, dtype: str) -> Region:
    if b.rng.random() < 0.7:
        return whole(tile)
    b.copy(whole(tile), staged := whole(b.allocate(tile.shape, dtype, "shared")))
    return staged


def plain_store(b: Builder, tile: Tile, rows: int) -> None:
    dtype = result_type(b, tile)
    b.copy(perhaps_staged(b, tile, dtype), destination(b, tile, dtype, rows))


def masked_store(b: Builder, tile: Tile, rows: int) -> None:
    target = destination(b, tile, result_type(b, tile), rows)
    i, j = variables = b.variables(tile.shape)
    last_row = b.rng.choice(
        [b.looked_up("block", b.blocks, tile.shape[0] + 1), b.scalar(b.rng.randint(0, tile.shape[0]))]
    )
    tests = [f"{i} < {last_row}", f"{target.origin[-2]} + {i} < {last_row} + {tile.shape[0] // 2}"]
    tests += [f"T.And({i} < {last_row}, {j} < {b.scalar(b.rng.randint(1, tile.shape[1]))})", mask(b, variables)]
    with b.parallel(variables), masked(b, b.rng.choice(tests)):
        b.emit(f"{target.element([i, j])} = {tile.name}[{i}, {j}]")


def fused_store(b: Builder, tile: Tile, rows: int) -> None:
    """With a bias, an activation, or what the tensor held."""
    target = destination(b, tile, result_type(b, tile), rows)
    i, j = variables = b.variables(tile.shape)
    bias = f"{b.tensor(tile.shape[1:], tile.dtype, written=False).name}[{j}]"
    term = b.rng.choice([bias, f'T.cast({target.element([i, j])}, "{tile.dtype}")'])
    own = f"{tile.name}[{i}, {j}]"
    in_place = b.chance(0.5)
    with b.parallel(variables):
        b.emit(f"{own if in_place else target.element([i, j])} = T.max({own} + {term}, -3)")
    if in_place:
        b.copy(whole(tile), target)


def atomic_store(b: Builder, tile: Tile, rows: int) -> None:
    """Blocks add to their own parts of a tensor, or all to one."""
    if b.chance(0.5):
        target = destination(b, tile, b.rng.choice([tile.dtype, tile.dtype, "float16"]), rows)
    else:
        shape = (rows or b.cut(tile.shape[0]), tile.shape[1] - b.rng.choice([0, 0, 1, 4]))
        target = Region(b.tensor(shape, tile.dtype, written=True), ("0", "0"), tile.shape)
    if b.chance(0.7):
        source = perhaps_staged(b, tile, target.tile.dtype)
        b.emit(
            f"T.atomic_add({target.source}, {source.source})",
            f"T.write({target.model}, T.read({source.model}), np.add)",
        )
        return
    names = list(variables := b.variables(tile.shape))
    at, own = target.element(names), whole(tile).element(names)
    with b.parallel(variables):
        b.emit(f"T.atomic_add({at}, {own})", f"{target.tile.name}.atomic(np.add, ({at.partition('[')[2][:-1]}), {own})")


EPILOGUES: list[Callable[[Builder, Tile, int], None]] = [plain_store, masked_store, atomic_store] * 2
EPILOGUES += [plain_store, fused_store]
