"""Steps that hand tiles over through memory: between blocks, iterations, kernels and groups of warps.

A block waits only for earlier ones, which a GPU has started, so none of these can hang. Each stands at the top level of
its kernel, where every block reaches it.
"""

import math
from collections.abc import Callable
from contextlib import nullcontext

from builder import COMMON_TYPES, HAS_PDL, Builder, Impossible, Region, Tile, tensor_at, whole
from control_flow import grow, loop, pipelined_products
from expressions import index
from product_steps import accumulator, operand_type, product
from program import INDENT, Shape, Statement
from tile_steps import store

MOST_POLLS = 1 << 30


class Flags:
    """Counters in a tensor, by which blocks say how far they have got with `data`."""

    def __init__(self, b: Builder, data: Tile, shape: Shape, unit: int = 1) -> None:
        """If `unit` is the number of threads, each adds one for its own stores, with no barrier."""
        self.b, self.data, self.unit = b, data, unit
        self.name = b.tensor(shape, "int32", written=True, values=(0, 0)).name

    def signal(self, at: str, count: str) -> None:
        """Raises a counter by one, to `count`."""
        b, flag = self.b, f"{self.name}[{at}]"
        order = f'memory_order="{b.rng.choice(["release", "release", "acq_rel", "seq_cst"])}"'
        calls = [f"add({flag}, 1, {order})", f"add({flag}, 1, {order})", f"max({flag}, {count}, {order})"]
        calls += [f'store({flag}, {count}, memory_order="release")', f"store({flag}, {count})"]
        calls += [f'add({flag}, 1, annotations={{"memory_order": 3}})']
        head = b.rng.choice(["if thread == 0:", "if thread == 0:", f"if thread == {b.rng.randrange(b.threads)}:"])
        source = f"T.sync_threads()\n{head}\n{INDENT}T.atomic_{b.rng.choice(calls)}"
        b.protect(self.data, source if self.unit == 1 else f"T.atomic_{calls[0]}", f"{flag} = ({count}) * {self.unit}")

    def wait(self, at: str, count: str, only_if: str = "") -> None:
        b, flag, seen = self.b, f"{self.name}[{at}]", self.b.name("seen")
        updates = [f'T.atomic_{kind}({flag}, 0, memory_order="acquire", return_prev=True)' for kind in ("add", "max")]
        poll = b.rng.choice(
            [f'T.atomic_load({flag}, memory_order="acquire")', f"T.atomic_load({flag})", updates[0], *updates]
        )
        goal = f"({count}) * {self.unit}"
        spins = [
            [f"while {poll} < {goal}:", f"{INDENT}pass"],
            [f'{seen} = T.alloc_var("int32", init=-1)', f"while {seen} < {goal}:", f"{INDENT}{seen} = {poll}"],
        ]
        bounded = [f"for {seen} in T.serial({MOST_POLLS}):", f"{INDENT}if {poll} >= {goal}:", f"{2 * INDENT}break"]
        lines = bounded if b.chance(0.5) else b.rng.choice(spins)
        if b.chance(0.6):
            lines = [
                f"if thread == {b.rng.choice([0, 0, b.threads - 1])}:",
                *(INDENT + line for line in lines),
                "T.sync_threads()",
            ]
        if only_if:
            lines = [f"if {only_if}:", *(INDENT + line for line in lines)]
        b.protect(self.data, "\n".join(lines))


def tile_form(b: Builder) -> tuple[Shape, str]:
    """The shape and the type of what is handed over."""
    if b.multiplies and b.chance(0.8):
        return b.rng.choice([(b.sides[0], b.sides[1]), (b.sides[1], b.sides[2])]), operand_type(b)
    return b.shape(b.rng.randint(1, 2)), b.rng.choice(COMMON_TYPES)


def consumer(b: Builder, shape: Shape, dtype: str) -> tuple[Tile, Callable[[Tile], None]]:
    """A running total, and the step that adds a tile of this form to it."""
    if b.multiplies and dtype != "int32" and shape in ((b.sides[0], b.sides[1]), (b.sides[1], b.sides[2])):
        name = "A" if shape == (b.sides[0], b.sides[1]) else "B"
        c = accumulator(b, dtype, shape[1] * (name == "B"))
        return c.tile, lambda tile: product(b, c, dtype, {name: whole(tile)})
    total = b.loaded(shape, "float32", "fragment")

    def add(tile: Tile) -> None:
        variables = b.variables(shape)
        term = whole(tile).element([index(b, side, variables) for side in shape])
        with b.parallel(variables):
            b.emit(f'{whole(total).element(list(variables))} += T.cast({term}, "float32")')

    return total, add


def slot_of(tensor: Tile, *place: str) -> Region:
    inner = tensor.shape[len(place) :]
    return Region(tensor, (*place, *["0"] * len(inner)), (1,) * len(place) + inner)


def fetch(b: Builder, source: Region, shape: Shape) -> Tile:
    b.copy(source, whole(tile := b.allocate(shape, source.tile.dtype, "fragment" if b.chance(0.1) else "shared")))
    return tile


def produce(b: Builder, target: Region, shape: Shape, total: Tile | None = None) -> None:
    """Fills the target with small numbers, which may depend on a running total."""
    dtype, names = target.tile.dtype, list(variables := b.variables(shape))
    if total and len(total.shape) == len(shape):
        term = whole(total).element([f"{name} % {side}" for name, side in zip(names, total.shape, strict=True)])
        with b.parallel(variables):
            b.emit(f'{target.element(names)} = T.cast({term}, "int32") % 3')
    elif b.chance(0.3):
        with b.parallel(variables):
            b.emit(f"{target.element(names)} = {b.input(shape, dtype).element(names)}")
    elif b.multiplies and len(shape) == 2 and shape[0] == b.sides[0] and dtype.endswith("16") and b.chance(0.5):
        product(b, c := accumulator(b, dtype, shape[1]), dtype)
        b.copy(c, target)
    else:
        b.copy(b.input(shape, dtype) if b.chance(0.4) else whole(b.loaded(shape, dtype)), target)


def loop_variable(b: Builder) -> str:
    return [name for name in b.uniform if name.startswith("k")][-1]


def relay(b: Builder) -> None:
    """Blocks publish tiles and raise flags. Later blocks poll, before or inside a loop that fetches those tiles."""
    if b.blocks == 1:
        raise Impossible
    (shape, dtype), slots = tile_form(b), b.rng.randint(1, 4)
    data = b.tensor((b.blocks, slots, *shape), dtype, written=True)
    flag_for_each = b.chance(0.5)
    flags = Flags(b, data, (b.blocks, slots), b.threads if flag_for_each and b.chance(0.2) else 1)

    def counter(block: str, slot: str) -> tuple[str, str]:
        return (f"{block}, {slot}", "1") if flag_for_each else (f"{block}, 0", f"{slot} + 1")

    def publish(total: Tile | None = None) -> None:
        slot = b.name("k")
        with b.inside(f"for {slot} in range({slots}):", bounds={slot: slots}):
            produce(b, slot_of(data, "block", slot), shape, total)
            flags.signal(*counter("block", slot))

    def gather(origin: str, only_if: str = "") -> Tile:
        waits = b.rng.choice(["before", "first", "each", "each"])
        last = counter(origin, str(slots - 1))
        early = waits == "before" and b.chance(0.5)
        if early:
            flags.wait(*last, only_if)
        total, add = consumer(b, shape, dtype)
        if waits == "before" and not early:
            flags.wait(*last, only_if)

        def step(b: Builder) -> None:
            turn = loop_variable(b)
            slot = turn if b.uniform[turn] <= slots else f"{turn} % {slots}"
            if waits == "each":
                flags.wait(*counter(origin, slot), only_if)
            elif waits == "first":
                flags.wait(*last, " and ".join(filter(None, [f"{turn} == 0", only_if])))
            add(fetch(b, slot_of(data, origin, slot), shape))

        loop(b, step, skips=waits != "first")
        store(b, total)
        return total

    earlier = b.rng.choice(["T.max(block - 1, 0)", "T.max(block - 1, 0)", "0", "block // 2"])
    form = b.rng.choice(["split", "split", "all", "chain"])
    if form == "split":
        writers = b.rng.randint(1, b.blocks - 1)
        with b.inside(f"if block < {writers}:"):
            publish()
        with b.inside("else:"):
            gather(b.rng.choice([f"block % {writers}", str(writers - 1)]))
    elif form == "all":
        publish()
        gather(earlier, b.rng.choice(["", "block > 0"]))
    else:  # The first block reads what the caller left there.
        total = gather(earlier, "block > 0")
        publish(total)


def take_turns(b: Builder) -> None:
    """As in serial split-K: the blocks of a column add their tiles to one result, in their order."""
    columns, rows, planes = b.program.grid
    if b.blocks == 1:
        raise Impossible
    by_column = rows * planes > 1 and (b.blocks > 100 or b.chance(0.7))
    group, rank = ("bx", f"bz * {rows} + by") if by_column else ("0", "block")
    if b.multiplies and b.chance(0.8):  # Later blocks have more to do, which tempts the compiler to start them first.
        dtype, turn, axis = operand_type(b), b.name("k"), "by" if rows > 1 else "bx"
        c, count = accumulator(b, dtype), f"{axis} + {b.rng.randint(1, 2)}"
        head = f"for {turn} in T.Pipelined({count}, num_stages=2):"
        with b.inside(head, f"for {turn} in range({count}):", {turn: b.uniform[axis] + 1}):
            product(b, c, dtype)
    elif b.multiplies:
        pipelined_products(b)
    tile = b.any_tile()
    data = b.tensor((columns, *tile.shape), b.rng.choice(["float32", "float32", "float16"]), written=True)
    flags, result = Flags(b, data, (columns,), b.threads if b.chance(0.15) else 1), slot_of(data, group)
    flags.wait(group, rank)
    names = list(variables := b.variables(tile.shape))
    if b.chance(0.3):
        b.copy(whole(tile), result)
    else:
        old = result if b.chance(0.6) else whole(fetch(b, result, tile.shape))
        with b.parallel(variables):
            b.emit(f'{result.element(names)} = T.cast({whole(tile).element(names)}, "float32") - {old.element(names)}')
    flags.signal(group, f"{rank} + 1")


def feed_back(b: Builder) -> None:
    """A loop stores a tile that a later iteration fetches. Either may go through a view made from an address."""
    (shape, dtype), slots, distance = tile_form(b), b.rng.randint(3, 5), b.rng.choice([1, 1, 2])
    if math.prod(shape) % 16:  # A view must start on 16 bytes.
        raise Impossible
    data = b.tensor((b.blocks, slots + distance, *shape), dtype, written=True)
    b.program.tensors[-1].dynamic = (b.chance(0.2),) + (False,) * (len(shape) + 1)

    def side(first: int, by_address: bool) -> Callable[[str], Region]:
        if not by_address:
            return lambda slot: slot_of(data, "block", f"{slot} + {first}")
        view = Tile(b.name("View"), (slots, *shape), dtype, "global")
        offset = f"(block * {slots + distance} + {first}) * {math.prod(shape)}"
        start = slot_of(data, "block", str(first)).element([])
        b.emit(f"{view.name} = {tensor_at(start, view)}", f"{view.name} = T.view({data.name}, {offset}, {view.shape})")
        return lambda slot: slot_of(view, slot)

    reads, writes = b.rng.choice([(False, True), (False, True), (True, False), (True, True), (False, False)])
    source, target = side(0, reads), side(distance, writes)
    total, add = consumer(b, shape, dtype)

    def step(b: Builder) -> None:
        turn = loop_variable(b)
        slot = turn if b.uniform[turn] <= slots else f"{turn} % {slots}"
        add(fetch(b, source(slot), shape))
        produce(b, target(slot), shape, total if b.chance(0.5) else None)
        if b.chance(0.6):
            b.emit("T.sync_threads()", "pass")

    loop(b, step)
    store(b, total)


def await_previous_kernel(b: Builder) -> None:
    """A dependent launch waits in the first iteration of the loop that fetches what the kernel before it wrote."""
    if not b.finished:
        raise Impossible
    earlier, trips, turn = b.rng.choice(b.finished), b.rng.randint(2, 4), b.name("k")
    data = Tile(earlier.name, earlier.shape, earlier.dtype, "global")
    shape = tuple(min(side, b.rng.choice(b.sides)) for side in data.shape[-2:])
    source = Region(
        data, (*["0"] * (len(data.shape) - 1), f"{turn} * {shape[-1]}"), (1,) * len(data.shape[:-2]) + shape
    )
    head = f"for {turn} in T.Pipelined({trips}, num_stages={b.rng.randint(1, 3)}):"
    with b.inside(head, f"for {turn} in range({trips}):", {turn: trips}):
        b.protect(data, f"if {HAS_PDL} and {turn} == 0:\n{INDENT}T.pdl_sync()")
        store(b, fetch(b, source, shape))


def role_barriers(b: Builder, sets: list[range], turn: str) -> list[tuple[str, str]]:
    """How to signal and how to wait: that the mailbox is full, and that it is empty."""
    form, numbers = b.rng.choice(["bare", "bare", "named", "arrive", "mbarrier"]), b.rng.sample(range(1, 16), 2)
    if form == "bare":
        return [("T.sync_threads()", "T.sync_threads()")] * 2
    if form != "mbarrier":
        signal = "sync_threads" if form == "named" else "named_barrier_arrive"
        return [(f"T.{signal}({each}, {b.threads})", f"T.sync_threads({each}, {b.threads})") for each in numbers]
    names = [b.name("gate") for _ in sets]
    for name, threads in zip(names, sets, strict=True):
        b.program.declarations[name] = Statement(f"{name} = T.alloc_barrier({len(threads)})", "pass")
    return [(f"T.barrier_arrive({name})", f"T.barrier_wait({name}, {turn} % 2)") for name in names]


def roles(b: Builder) -> None:
    """Some warps fill a shared tile and the others use it, round after round, behind the author's barriers.

    The model runs one role after the other, with a queue between them.
    """
    if b.threads < 64 or b.threads % 32 or len(b.program.threads) > 1:
        raise Impossible
    unit = 128 if b.threads >= 256 and b.chance(0.8) else 32
    split = unit * b.rng.randrange(1, b.threads // unit)
    sets = b.rng.sample([range(split), range(split, b.threads)], 2)
    heads = [f"if thread {'>=' if threads.start else '<'} {split}:" for threads in sets]
    if b.threads == 256 and split == 128 and b.chance(0.5):
        heads = [f"with T.ws({threads.start // 128}):" for threads in sets]
    elif b.chance(0.8):
        heads[1] = "else:"
    (shape, dtype), rounds, turn, queue = tile_form(b), b.rng.randint(1, 4), b.name("k"), b.name("queue")
    mailbox, outer = b.allocate(shape, dtype, "shared"), b.declared
    (say_full, await_full), (say_empty, await_empty) = role_barriers(b, sets, turn)
    each_round, loop_is_outside = f"for {turn} in range({rounds}):", b.chance(0.3)
    b.protect(mailbox, "pass", f"{queue} = []")
    with b.inside(each_round, bounds={turn: rounds}) if loop_is_outside else nullcontext():
        with b.inside(heads[0], "if True:"):
            b.running, b.tiles, b.declared = sets[0], [], []  # The roles share nothing else.
            with nullcontext() if loop_is_outside else b.inside(each_round, bounds={turn: rounds}):
                grow(b, b.chance(0.2))
                produce(b, whole(mailbox), shape)
                b.protect(mailbox, say_full, f"{queue}.append({mailbox.name}.data.copy())")
                b.protect(mailbox, await_empty)
        with b.inside(heads[1], "if True:"):
            b.running, b.tiles, b.declared = sets[1], [], []
            total, add = consumer(b, shape, dtype)
            with nullcontext() if loop_is_outside else b.inside(each_round, bounds={turn: rounds}):
                b.protect(mailbox, await_full, f"{mailbox.name}.data[:] = {queue}.pop(0)")
                add(mailbox)
                b.protect(mailbox, say_empty)
                grow(b, b.chance(0.2))
            store(b, total)
    b.declared = outer
