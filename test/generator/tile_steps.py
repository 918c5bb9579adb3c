"""Steps that add a few TileLang statements to a program, with what they mean."""

import math
import re
from contextlib import AbstractContextManager
from dataclasses import replace

from builder import COMMON_TYPES, TYPES, Bounds, Builder, Impossible, Region, Tile, whole
from expressions import condition, element, index, value
from program import INDENT, Shape, render

UFUNCS = {"add": "np.add", "sum": "np.add", "max": "np.maximum", "min": "np.minimum"}
BITWISE = ["and", "or", "xor"]
UFUNCS |= {prefix + name: f"np.bitwise_{name}" for name in BITWISE for prefix in ("", "bit")}


def copy(b: Builder) -> None:
    shape = b.shape()
    b.copy(b.operand(shape), b.result(shape))


def overhanging_copy(b: Builder) -> None:
    """One side reaches past the end of its tile."""
    shape = b.shape()
    sides = [b.operand(shape), whole(b.loaded(shape))]
    which, dim = b.rng.randrange(2), b.rng.randrange(len(shape))
    origin = list(sides[which].origin)
    origin[dim - len(shape)] += f" + {b.below(shape[dim] + 1)}"
    sides[which] = replace(sides[which], origin=tuple(origin))
    source, destination = (side.model.replace(side.tile.name, f"T.masked({side.tile.name})", 1) for side in sides)
    b.emit(f"T.copy({sides[0].source}, {sides[1].source})", f"T.write({destination}, T.read({source}))")


def copy_to_shorter_slice(b: Builder) -> None:
    """What lies past the end of the destination's slice keeps its values."""
    source = whole(b.any_tile())
    shape = source.extents
    dim = b.rng.randrange(len(shape))
    if min(shape) < 2 or shape[dim] < 3:  # Extents of 1 are dropped, which would pair the others differently.
        raise Impossible
    kept = (*shape[:dim], b.rng.randrange(2, shape[dim]), *shape[dim + 1 :])
    area = b.output(shape, source.tile.dtype)
    target = replace(area, extents=area.extents[: -len(shape)] + kept)
    part = replace(source, extents=kept)
    b.emit(f"T.copy({source.source}, {target.source})", f"T.write({target.model}, T.read({part.model}))")


def shifted_load(b: Builder) -> None:
    """The first block's tile starts before the tensor, and is padded with zeros."""
    tile, axis = b.allocate(b.shape()), b.rng.choice(["bx", "by", "block"])
    dim = b.rng.randrange(len(tile.shape))
    if (side := tile.shape[dim]) == 1:
        raise Impossible
    shape, origin = list(tile.shape), ["0"] * len(tile.shape)
    shape[dim] *= b.uniform[axis]
    origin[dim] = f"{axis} * {side} - {b.rng.choice([1, b.rng.randrange(1, side)])}"
    b.copy(Region(b.tensor(tuple(shape), tile.dtype, written=False), tuple(origin), tile.shape), whole(tile))


def index_from_end(b: Builder) -> None:
    """An index that is written as a negative counts from the end."""
    shape = b.shape()
    source = b.loaded(shape) if b.chance(0.6) else b.tensor(shape, "float32", written=False)
    names, dim = list(variables := b.variables(shape)), b.rng.randrange(len(shape))
    target, negative = b.output(shape, source.dtype).element(names), b.rng.choice(["-1", f"-{names[dim]} - 1"])
    lines = (
        f"{target} = {whole(source).element([*names[:dim], at, *names[dim + 1 :]])}"
        for at in (negative, f"{shape[dim]} + {negative}")
    )
    with b.parallel(variables):
        b.emit(*lines)


def copy_bits(b: Builder) -> None:
    """Through views whose elements have another size."""
    source, bits = b.any_tile(), b.rng.choice([8, 16, 32, 64])
    own = re.search(r"\d+", source.dtype)
    if not own or source.shape[-1] * int(own[0]) % bits:
        raise Impossible
    destination = b.allocate(source.shape, source.dtype)
    shape = (*source.shape[:-1], source.shape[-1] * int(own[0]) // bits)
    views = (f'T.view({tile.name}, {shape}, "uint{bits}")' for tile in (source, destination))
    b.emit(f"T.copy({', '.join(views)})", f"T.write({whole(destination).model}, T.read({whole(source).model}))")


def transpose(b: Builder) -> None:
    shape = b.shape(rank=2)
    source, result = whole(b.loaded(shape)), whole(b.allocate(shape[::-1]))
    b.emit(f"T.transpose({source.source}, {result.source})", f"T.write({result.model}, T.read({source.model}).T)")


def fill(b: Builder) -> None:
    region, number = b.result(b.shape()), b.rng.randint(0, 3)
    b.emit(f"T.fill({region.source}, {number})", f"T.write({region.model}, np.full({region.extents}, {number}))")


def store(b: Builder, tile: Tile | None = None) -> None:
    tile = tile or b.any_tile()
    dtype = b.rng.choice([tile.dtype, tile.dtype, "float16", b.rng.choice(COMMON_TYPES)])
    if tile.space == "fragment" and b.chance(0.25):
        staged = b.allocate(tile.shape, dtype, "shared")
        b.copy(whole(tile), whole(staged))
        tile = staged
    b.copy(whole(tile), b.output(tile.shape, dtype))


def update_in_place(b: Builder) -> None:
    """Reads and writes the same part of a tensor."""
    tile = b.any_tile()
    region = b.output(tile.shape, tile.dtype)
    for source, destination in b.rng.sample([(region, b.result(tile.shape)), (whole(tile), region)], 2):
        b.copy(source, destination)


def move_within(b: Builder) -> None:
    """The two sides of a copy overlap, in a tile or in a tensor."""
    tile = b.any_tile()
    region = b.output(tile.shape, tile.dtype) if b.chance(0.5) else whole(tile)
    dim, gap = b.rng.randrange(len(region.extents)), b.rng.choice([1, 2, 8])
    if region.extents[dim] <= gap:
        raise Impossible
    extents = tuple(extent - gap * (each == dim) for each, extent in enumerate(region.extents))
    shift = b.below(gap + 1)
    origins = [
        tuple(f"{at} + {step}" if each == dim else at for each, at in enumerate(region.origin))
        for step in (shift, f"{gap} - {shift}")
    ]
    b.copy(*(Region(region.tile, origin, extents) for origin in origins))


def move_between_views(b: Builder) -> None:
    """The two sides of a copy overlap, under different names and shapes."""
    length, dtype = b.rng.choice(b.sides) * b.rng.choice([2, 16, 96]), b.rng.choice(COMMON_TYPES)
    rows = b.tensor((b.blocks, 2, length), dtype, written=True)
    b.program.tensors[-1].dynamic = (False,) * 3
    flat = replace(rows, name=b.name("View"), shape=(b.blocks, 2 * length))
    b.emit(f"{flat.name} = T.reshape({rows.name}, {flat.shape})", f"{flat.name} = T.view({rows.name}, 0, {flat.shape})")
    row = Region(rows, ("block", b.below(2), "0"), (1, 1, length))
    stretch = Region(flat, ("block", b.below(length)), (1, length))
    b.copy(*b.rng.sample([row, stretch], 2))


def walk_tensor(b: Builder) -> None:
    """One parallel loop meets again, through a tensor, what other iterations or scalar code left there."""
    length, trips, step = b.rng.choice(b.sides) * 4, b.rng.randint(2, 4), b.rng.choice([1, 4, 32])
    tensor = b.tensor((b.blocks, trips + 1, length + trips * step), b.rng.choice(["float32", "int32"]), written=True)
    turn, (i,) = b.name("k"), (variables := b.variables((length,)))
    shift = b.name("x")
    moving = f"{tensor.name}[block, {b.rng.choice(['0', '0', f'{turn} // 2'])}, {i} + {shift} * {step}]"
    stencil = f"{tensor.name}[block, {turn} + 1, {i}] = {tensor.name}[block, {turn}, {i} + {step}] + 1"
    mirror = f"{tensor.name}[block, {turn}, {i}] = 1\n{tensor.name}[block, {turn} + 1, {length - 1} - {i}] = 2"
    with b.inside(f"for {turn} in range({trips}):"):
        b.emit(f"{shift} = {b.rng.choice([turn, b.looked_up(turn, trips, trips)])}")
        with b.parallel(variables):
            b.emit(b.rng.choice([f"{moving} = {turn}", f"{moving} = {moving} + 1", stencil, mirror]))
    name = b.name("r")
    b.emit(f'{name} = T.cast({tensor.name}[block, {b.rng.randint(0, 1)}, {length - 1}], "int32") % 3')
    b.uniform[name] = 3


def atomic_kind(b: Builder) -> tuple[str, str]:
    """An operation, and a type that it takes."""
    dtype = b.rng.choice([each for each in TYPES if each != "bool" and "float8" not in each])
    return b.rng.choice(["add", "add", "max", "min"] + BITWISE * ("int" in dtype)), dtype


def require_whole_pairs(shape: Shape, dtype: str) -> None:
    """An atomic on a byte swaps its aligned pair, which the simulator reports at the end of an odd buffer."""
    if dtype.endswith("int8") and math.prod(shape) % 2:
        raise Impossible


def combine_atomically(b: Builder) -> None:
    source, (kind, dtype) = b.operand(b.shape()), atomic_kind(b)
    require_whole_pairs(source.extents, dtype)
    totals = whole(b.tensor(source.extents, dtype, written=True))
    b.emit(
        f"T.atomic_{kind}({totals.source}, {source.source})",
        f"T.write({totals.model}, T.read({source.model}), {UFUNCS[kind]})",
    )


def histogram(b: Builder) -> None:
    """Many iterations combine into the same elements, of a tensor or of a shared tile."""
    variables, (kind, dtype) = b.variables(b.any_tile().shape), atomic_kind(b)
    shape = (b.rng.choice(b.sides),)
    require_whole_pairs(shape, dtype)
    at, amount = index(b, shape[0], variables), f"T.max(T.min({value(b, variables)}, 1), -1)"
    bins = b.loaded(shape, dtype, "shared") if b.chance(0.5) else b.tensor(shape, dtype, written=True)
    with b.parallel(variables):
        b.emit(f"T.atomic_{kind}({bins.name}[{at}], {amount})", f"{bins.name}.atomic({UFUNCS[kind]}, {at}, {amount})")


def combine_in_turn(b: Builder) -> None:
    """Two loops aim different atomics at this block's row, from different threads."""
    length = b.rng.choice(b.sides) * 4
    tensor = b.tensor((b.blocks, length), b.rng.choice(["float32", "int32"]), written=True)
    for kind in b.rng.sample(["add", "max", "min"], 2):
        (i,) = variables = b.variables((length,))
        at = "block, " + b.rng.choice([i, f"{length - 1} - {i}"])
        with b.parallel(variables):
            b.emit(f"T.atomic_{kind}({tensor.name}[{at}], 1)", f"{tensor.name}.atomic({UFUNCS[kind]}, ({at}), 1)")


def draw_tickets(b: Builder) -> None:
    """Each iteration gets a number of its own from an atomic, and marks it."""
    tile = b.any_tile()
    size, variables, ticket = math.prod(tile.shape), b.variables(tile.shape), b.name("x")
    counter = b.allocate((1,), "int32", "shared")
    marks = b.tensor((size,), "int32", written=True)
    b.emit(f"T.clear({counter.name})", f"T.write({whole(counter).model}, 0)")
    own = whole(tile).element(list(variables))
    with b.parallel(variables):
        b.emit(
            f"{ticket} = T.atomic_add({counter.name}[0], 1, return_prev=True)",
            f"{ticket} = T.lanes; {counter.name}.atomic(np.add, 0, 1)",
        )
        b.emit(f"T.atomic_add({marks.name}[{ticket}], 1)", f"{marks.name}.atomic(np.add, {ticket}, 1)")
        b.emit(f"{own} = {own} + T.cast({ticket} // {size}, '{tile.dtype}')")


def use_reducer(b: Builder) -> None:
    variables, kind = b.variables(b.any_tile().shape), b.rng.choice(["sum", "max", "min"])
    shape = (b.rng.choice([*variables.values(), 1]),)
    tile = Tile(b.name("f"), shape, b.rng.choice(["float32", "int32"]), "fragment", b.running)
    at, amount = index(b, shape[0], variables), f'T.cast(T.min({value(b, variables)}, 1), "{tile.dtype}")'
    b.emit(
        f'{tile.name} = T.alloc_reducer({shape}, "{tile.dtype}", op="{kind}")\nT.fill({tile.name}, 0)',
        f'{tile.name} = T.buffer(np.zeros({shape}), "{tile.dtype}")',
    )
    total = f"{tile.name}[{at}]"
    update = f"{total} += {amount}" if kind == "sum" else f"{total} = T.{kind}({total}, {amount})"
    with b.parallel(variables):
        b.emit(update, f"{tile.name}.atomic({UFUNCS[kind]}, {at}, {amount})")
    b.emit(f"T.finalize_reducer({tile.name})", "pass")
    b.copy(whole(tile), whole(b.allocate(shape, tile.dtype)))


def reshape(b: Builder) -> None:
    tile = b.any_tile()
    size = math.prod(tile.shape)
    rows = b.rng.choice([each for each in range(1, size + 1) if size % each == 0])
    view = replace(tile, name=b.name("view"), shape=(rows, size // rows) if b.chance(0.8) else (size,))
    call = f"T.reshape({tile.name}, {view.shape})"
    if tile.dtype in ("uint16", "uint32", "uint64"):
        view = replace(view, dtype=tile.dtype[1:])
        call = f'T.view({tile.name}, {view.shape}, "{view.dtype}")'
    # Only values that both types hold alike may be stored.
    b.emit(f"{view.name} = {call}", f'{view.name} = T.buffer({tile.name}.data.reshape({view.shape}), "{tile.dtype}")')
    b.tiles.append(view)


def masked(b: Builder, test: str) -> AbstractContextManager[None]:
    return b.inside(f"if {test}:", f"for _ in T.where({test}):")


def parallel_statement(b: Builder, target: str, variables: Bounds) -> None:
    draw = b.rng.random()
    if draw < 0.15:
        with masked(b, condition(b, variables)):
            b.emit(f"{target} = {value(b, variables)}")
    elif draw < 0.3:
        step, trips = b.name("r"), b.rng.choice([2, 3, min(*b.sides, 16)])
        b.emit(f"{target} = 0")
        with b.inside(
            f"for {step} in T.{b.rng.choice(['serial', 'unroll'])}({trips}):", f"for {step} in range({trips}):"
        ):
            update = f'{target} = T.cast({target}, "float32") + ({value(b, variables | {step: trips})})'
            if b.chance(0.7):
                b.emit(update)
                return
            last = f"{index(b, trips, variables)} + 0"
            b.emit(
                f"if {step} > {last}:\n{INDENT}break\n{update}",
                f"for _ in T.where({step} <= {last}):\n{INDENT}{update}",
            )
    elif draw < 0.36:
        name = b.name("x")
        b.emit(f'{name} = T.alloc_var("float32", init=1)', f"{name} = 1")
        test, term = condition(b, variables), value(b, variables)
        b.emit(f"if {test}:\n{INDENT}{name} += {term}", f"{name} = {name} + T.if_then_else({test}, {term}, 0)")
        b.emit(f"{target} = {name}")
    elif draw < 0.44:
        name = b.name("x")
        b.emit(f"{name} = {value(b, variables)}")
        b.emit(f"{target} = {name} + 1")
    else:
        b.emit(f"{target} = {value(b, variables)}")


def parallel(b: Builder) -> None:
    shape = b.visible()[-1].shape if b.visible() and b.chance(0.4) else b.shape()
    b.operand(shape)
    variables = b.variables(shape)
    targets = [
        (b.result(shape) if b.chance(0.75) else b.output(shape, b.rng.choice(TYPES))).element(list(variables))
        for _ in range(b.rng.choice([1, 1, 2]))
    ]
    if b.chance(0.15):
        targets.append(element(b, b.any_tile(), variables))
    if b.chance(0.2):
        variables = dict(reversed(variables.items()))
    extents = [str(extent) for extent in variables.values()]
    if b.chance(0.15):
        size = b.scalar(b.rng.randint(0, int(extents[0])))
        extents[0] = f"T.min({size}, {extents[0]})" if b.chance(0.6) else size
    with b.parallel(variables, extents):
        for target in targets:
            parallel_statement(b, target, variables)
        if b.chance(0.4):  # Of the threads that repeat an iteration, only one may count it.
            total = b.tensor((1,), "int32", written=True)
            b.emit(f"T.atomic_add({total.name}[0], 1)", f"{total.name}.atomic(np.add, 0, 1)")
    text = render(b.body[-1:], "source")
    may_skip = b.depth > 0 or not extents[0].isdigit() or "if" in text
    if any(may_race_unseen(text, target, next(iter(variables)), may_skip) for target in targets):
        raise Impossible


def may_race_unseen(loop: str, target: str, first_index: str, may_skip: bool) -> bool:
    """The model finds races only in what it runs, but tirc refuses one that other inputs or blocks would reach."""
    others = re.findall(rf"\b{target.partition('[')[0]}\[[^\]]*", loop.replace(target, ""))
    if any(re.search(r"\b(b[xyz]|block|n\d+)\b", each) for each in others):
        return True
    is_shared = first_index not in target and loop.count(target) > 1
    has_other_name = re.search(r"\bview\d", loop) is not None
    return may_skip and (bool(others) or is_shared or has_other_name)


def reduce(b: Builder, source: Region | None = None) -> None:
    source = source or b.operand(b.shape(), reuse=0.5)
    dim = b.rng.randrange(len(source.extents))
    kept = (1,) * b.chance(0.15)
    shape = source.extents[:dim] + kept + source.extents[dim + 1 :] or (1,)
    kind, clear = b.rng.choice(["sum", "sum", "max", "min", "absmax", "abssum"]), b.chance(0.6)
    result = whole(b.allocate(shape) if clear else b.loaded(shape))
    same = [tile for tile in b.visible() if tile.shape == shape]
    result = whole(b.rng.choice(same)) if b.chance(0.4) else result
    terms, dtype = f"T.read({source.model}).reshape({source.extents})", result.tile.dtype
    kind = "bit" + b.rng.choice(BITWISE) if "int" in dtype and b.chance(0.2) else kind
    terms = f'exact({terms}, "{dtype}").astype(int)'
    terms = f"abs({terms})" if kind.startswith("abs") else terms
    terms = f'T.summable({terms}, {dim}, "{dtype}")' if kind.endswith("sum") else terms
    combine = UFUNCS[kind.removeprefix("abs")]
    total = f"{combine}.reduce({terms}, {dim}).squeeze()"
    total = total if clear else f'T.combined({combine}, T.read({result.model}), {total}, "{dtype}")'
    b.emit(
        f"T.reduce_{kind}({source.source}, {result.source}, dim={dim}, clear={clear})",
        f"T.write({result.model}, {total})",
    )


def scan(b: Builder) -> None:
    source = whole(b.any_tile())
    result = source if b.chance(0.4) else whole(b.allocate(source.extents))
    dim, reverse = b.rng.randrange(len(source.extents)), b.chance(0.3)
    flip = f"{(dim,) * reverse}"
    terms = f'T.summable(T.read({source.model}).reshape({source.extents}), {dim}, "{result.tile.dtype}")'
    kind = b.rng.choice(["sum", "sum", "max"])
    b.emit(
        f"T.cum{kind}({source.source}, {result.source}, dim={dim}, reverse={reverse})",
        f"T.write({result.model}, np.flip({UFUNCS[kind]}.accumulate(np.flip({terms}, {flip}), {dim}), {flip}))",
    )
