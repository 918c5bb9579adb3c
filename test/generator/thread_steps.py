"""Steps that add statements which each thread runs for itself."""

from contextlib import nullcontext

from builder import Builder, Impossible, Region, Tile, whole
from expressions import condition, element, value
from program import INDENT, Statement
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


def block_update(b: Builder) -> None:
    """Nothing in it depends on the thread, so an element of memory is updated once."""
    if b.chance(0.6):
        tile = b.operand(b.shape(), space="shared").tile
        target = whole(tile).element([b.below(side) for side in tile.shape])
    else:
        target = b.output((4,), b.rng.choice(["float32", "float16", "int32", "int64"])).element([b.below(4)])
    old, term = f'T.cast({target}, "int32")', f'T.cast({value(b, {})}, "int32")'
    update = b.rng.choice([f"+= {term}", f"-= {term}", f"= {old} * 2 + 1", f"= T.max({old} + 1, {term})"])
    if b.chance(0.3):
        with b.inside(f"for {b.name('r')} in range({b.rng.randint(2, 3)}):"):
            b.emit(f"{target} {update}")
    else:
        b.emit(f"{target} {update}")


def data_dependent_update(b: Builder) -> None:
    """Each thread's own data decide whether it updates an element that is common to all."""
    if b.in_thread_set:
        raise Impossible
    if b.chance(0.6):
        target = whole(b.loaded((4,), "int32", "shared")).element([b.below(4)])
    else:
        target = b.output((4,), "int32").element([b.below(4)])
    own = b.looked_up("thread", b.threads, 4)
    head = b.rng.choice([f"if {own} > 1:", f"if {own} == thread % 5:", f"for {b.name('r')} in range({own}):"])
    update = b.rng.choice(["+= 1", "-= thread % 3", f"= T.max({target}, thread % 50)"])
    in_turns = f"for thread in range({b.threads}):\n{INDENT}{head}\n{2 * INDENT}{target} {update}"
    b.emit(f"{head}\n{INDENT}{target} {update}", in_turns)


def branch_with_barrier(b: Builder) -> None:
    """All threads take the same arm, which the compiler cannot know. The author's barrier is not the one needed."""
    if b.in_thread_set:
        raise Impossible
    same = b.rng.randint(0, 1)
    choices = b.tensor((b.threads,), "int32", written=False, values=(same, same))
    for head in ("if {}:", "else:")[: b.rng.randint(1, 2)]:
        with b.inside(head.format(f"{choices.name}[thread] == 1"), head.format(f"{choices.name}[0] == 1")):
            tile, result = b.allocate((b.threads,), "int32", "shared"), b.output((b.threads,), "int32")
            term = b.input((b.threads,), "int32").element(["thread"])
            other = f"{tile.name}[(thread + {b.rng.randint(1, 40)}) % {b.threads}]"
            before = b.chance(0.5)
            if before:
                b.emit("T.sync_threads()", "pass")
            for line in (f"{tile.name}[thread] = {term}", f"{result.element(['thread'])} = {other}"):
                b.emit(line, in_each_thread(b, line))
            if not before:
                b.emit("T.sync_threads()", "pass")


def in_each_thread(b: Builder, line: str) -> str:
    return f"for thread, in T.parallel({b.threads}):\n{INDENT}{line}"


def carry_local(b: Builder) -> None:
    """An array with no first value is set late in each iteration, or in some, and read early in the next."""
    if b.in_thread_set:
        raise Impossible
    local, turn, trips, run = b.name("l"), b.name("k"), b.rng.randint(2, 6), b.rng.choice([1, 1, 2, 3])
    dtype = b.rng.choice(["int32", "int32", "float32", "float16", "int64", "int8"])
    b.program.declarations[local] = Statement(
        f'{local} = T.alloc_local(({run},), "{dtype}")',
        f'{local} = T.buffer(np.zeros({b.threads, run}), "{dtype}")',
    )
    with b.inside(f"for {turn} in range({b.rng.choice([trips, b.scalar(trips)])}):", bounds={turn: trips}):
        result, term = b.output((b.threads,), dtype).element(["thread"]), value(b, {"thread": b.threads})
        read, written, kept = b.below(run), b.below(run), b.rng.randint(0, 1)
        ours, theirs = ([f"{local}[{row}{at}]" for at in (read, written)] for row in ("", "thread, "))
        with b.inside(f"if {turn} > 0:") if b.chance(0.5) else nullcontext():
            b.emit(f"{result} = {ours[0]}", in_each_thread(b, f"{result} = {theirs[0]}"))
        with b.inside(f"if {condition(b, {})}:") if b.chance(0.3) else nullcontext():
            source, model = (f"{each[1]} = {f'{each[1]} + ' * kept}({term})" for each in (ours, theirs))
            b.emit(source, in_each_thread(b, model))


def divergent_loop(b: Builder) -> None:
    """Threads exchange values in a loop whose iterations some of them skip, or that they leave one by one."""
    if b.in_thread_set:
        raise Impossible
    trips, turn = b.rng.randint(2, 5), b.name("k")
    tile, result = b.loaded((b.threads,), "int32", "shared"), b.output((trips, b.threads), "int32")
    counts = [f"thread * {b.rng.choice([1, 3])} // {b.rng.choice([1, 5, 32])} % {trips + 1}"]
    count = b.rng.choice([*counts, b.looked_up("thread", b.threads, trips + 1)])
    form = b.rng.choice(["continue", "break", "while", "count"])
    active = f"{turn} < {count}" if form != "continue" else f"({turn} + {count}) % 3 != 0"
    heads = {
        "while": f'{turn} = T.alloc_var("int32", init=-1)\nwhile {turn} + 1 < {count}:\n{INDENT}{turn} += 1',
        "count": f"for {turn} in range({count}):",
    }
    head = heads.get(form, f"for {turn} in range({trips}):\n{INDENT}if not {active}:\n{2 * INDENT}{form}")
    other = f"{tile.name}[(thread + {b.rng.randint(1, 40)}) % {b.threads}]"
    with b.inside(head, f"for {turn} in range({trips}):"):
        for line in b.rng.sample(
            [f"{tile.name}[thread] += {turn}", f"{result.element([turn, 'thread'])} = {other}"], 2
        ):
            b.emit(line, in_each_thread(b, f"for _ in T.where({active}):\n{2 * INDENT}{line}"))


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


def dealt_loops(b: Builder) -> None:
    """Threads deal a shared array out among themselves, in one way to write it and in another to read it."""
    if b.in_thread_set:
        raise Impossible
    length = b.rng.choice(b.sides) * b.rng.choice([1, 3, 8])
    run = -(-length // b.threads)
    tile, result = b.allocate((length,), "int32", "shared"), b.output((length,), "int32")
    first = f"{tile.name}[{{i}}] = {b.input((length,), 'int32').element(['{i}'])}"
    last = f"{result.element(['{i}'])} = {tile.name}[{b.rng.choice(['{i}', '{i}', f'{length - 1} - {{i}}'])}]"
    for line in [first, *[f"{tile.name}[{{i}}] += 1"] * b.chance(0.5), last]:
        i, step = b.name("i"), b.name("r")
        place = b.rng.choice([f"{step} * {b.threads} + thread", f"thread * {run} + {step}"])
        body = line.format(i=i)
        dealt = f"for {step} in range({run}):\n{INDENT}{i} = {place}\n{INDENT}if {i} < {length}:\n{2 * INDENT}{body}"
        strided = f"for {i} in T.serial(thread, {length}, {b.threads}):\n{INDENT}{body}"
        b.emit(b.rng.choice([dealt, strided]), f"for {i}, in T.parallel({length}):\n{INDENT}{body}")


def change_variable(b: Builder) -> None:
    """A mutable number below 3, which later steps take for indices, conditions and trip counts."""
    known = [name for name in b.uniform if name.startswith("m")]
    if b.in_thread_set:
        raise Impossible
    if b.chance(0.15):  # An element of an array that nothing set.
        name = b.name("m")
        b.program.declarations[name] = Statement(f'{name} = T.alloc_local((1,), "int32")', f"{name} = [0]")
        b.uniform[f"{name}[0]"] = 3
        return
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
