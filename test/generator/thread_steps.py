"""Steps that add statements which each thread runs for itself."""

from builder import Builder, Impossible, Region, Tile, whole
from expressions import condition, element, value
from program import INDENT
from tile_steps import masked


def scalar_code(b: Builder) -> None:
    """Every thread runs it, on the same values."""
    tile, step = b.any_tile(), b.name("r")
    if b.chance(0.4):
        b.emit(f'{step} = T.cast({value(b, {})}, "int32") % 3')
        b.uniform[step] = 3
    elif tile.space == "fragment" and b.chance(0.5):
        trips = min(tile.shape[-1], 5)
        with b.inside(f"for {step} in range({trips}):"):
            b.emit(f"{element(b, tile, {step: trips})} = {value(b, {step: trips})}")
    else:
        name = b.name("x")
        b.emit(f"{name} = {value(b, {})}")
        target = element(b, tile, {})
        if tile.space == "shared" and target.count(f"{tile.name}[") > 1:  # Threads would race to read the index.
            raise Impossible
        b.emit(f"{target} = {name}")


def thread_code(b: Builder) -> None:
    """Threads exchange values through shared memory."""
    if b.in_thread_set:
        raise Impossible
    count = b.rng.choice([b.threads, b.rng.randint(1, b.threads)])
    run, lane = b.rng.choice([1, 2, 3, 4, 8]), b.name("v")
    variables = {"thread": count, lane: run}
    tile = b.allocate((count, run), space="shared")
    result = b.output((count, run), tile.dtype).element(list(variables))
    loops = (
        f"for {lane} in T.{b.rng.choice(['vectorized', 'serial'])}({run}):",
        f"for thread, {lane} in T.parallel({count}, {run}):",
    )
    first = f"{tile.name}[thread, {lane}] = "
    with b.inside(f"if thread < {count}:", "if True:"):
        b.tiles.remove(tile)
        with b.inside(*loops):
            b.emit(first + value(b, variables))
        with b.inside(*loops):
            b.emit(f"{result} = {element(b, tile, variables)}")


def strided_loop(b: Builder) -> None:
    """Threads exchange values in a loop that some of them run once more than others."""
    if b.in_thread_set:
        raise Impossible
    length, turn = b.rng.randint(1, 3 * b.threads), b.name("i")
    tile, result = b.loaded((b.threads,), "int32", "shared"), b.output((length,), "int32").element([turn])
    end = b.rng.choice([str(length), b.scalar(length)])
    lanes = f"for thread, in T.parallel(min({b.threads}, {length} - start)):\n{INDENT}{turn} = start + thread\n{INDENT}"
    other = f"{tile.name}[(thread + {b.rng.randint(1, 40)}) % {b.threads}]"
    with b.inside(
        f"for {turn} in T.serial(thread, {end}, {b.threads}):", f"for start in range(0, {end}, {b.threads}):"
    ):
        for line in (f"{tile.name}[thread] = {turn} % 7", f"{result} = {other}"):
            b.emit(line, lanes + line)


def change_variable(b: Builder) -> None:
    """A mutable number below 3, which later steps take for indices, conditions and trip counts."""
    known = [name for name in b.uniform if name.startswith("m")]
    if b.in_thread_set:
        raise Impossible
    if not known or b.chance(0.2):
        name, start = b.name("m"), b.below(3)
        b.emit(f'{name} = T.alloc_var("int32", init={start})', f"{name} = {start}")
        b.uniform[name] = 3
        return
    name = b.rng.choice(known)
    b.emit(f"{name} = " + b.rng.choice([f"({name} + 1) % 3", f"T.max({name} - 1, 0)", b.looked_up(name, 3, 3)]))


def through_local_array(b: Builder) -> None:
    """Each thread takes a row into an array of its own, changes it, and trades with its neighbours."""
    if b.in_thread_set:
        raise Impossible
    run, local, lane = b.rng.choice([1, 2, 3, 4, 8, 16]), b.name("l"), b.name("v")
    shape = (b.threads, run)
    source = b.operand(shape, space="shared") if b.chance(0.5) else b.input(shape, "float16")
    result = whole(b.allocate(shape, space="shared")) if b.chance(0.5) else b.output(shape, "float32")
    dtype = b.rng.choice(["float32", "float16", "int32", "int8", "int64"])
    ours = whole(Tile(local, shape, dtype, "local"))

    def row(region: Region) -> str:
        origin = (*region.origin[:-2], f"{region.origin[-2]} + thread", region.origin[-1])
        return Region(region.tile, origin, (1,) * (len(origin) - 1) + (run,)).source

    b.emit(f'{local} = T.alloc_local(({run},), "{dtype}")', f'{local} = T.buffer(np.zeros({shape}), "{dtype}")')
    b.emit(f"T.copy({row(source)}, {local})", f"T.write({ours.model}, T.read({source.model}))")
    term, test = value(b, {"thread": b.threads, lane: run}), condition(b, {"thread": b.threads})
    at = b.rng.choice([lane, f"({lane} + thread) % {run}"])
    loop = f"for {lane} in T.{b.rng.choice(['serial', 'unroll'])}({run}):"
    with b.inside(loop, f"for thread, {lane} in T.parallel{shape}:"), masked(b, test):
        b.emit(f"{local}[{at}] += {term}", f"{local}[thread, {at}] = {local}[thread, {at}] + ({term})")
    if b.threads % 32 == 0 and b.chance(0.5):
        distance = b.rng.randrange(1, 32)
        b.emit(
            f"for {lane} in range({run}):\n    {local}[{lane}] = T.shfl_xor({local}[{lane}], {distance})",
            f"{local}.data[:] = {local}.data[np.arange({b.threads}) ^ {distance}]",
        )
    b.emit(f"T.copy({local}, {row(result)})", f"T.write({result.model}, T.read({ours.model}))")
