"""Random TileLang programs: control flow around the steps, and the kernel around that."""

import random
import textwrap
from collections.abc import Callable
from functools import partial
from itertools import zip_longest

import thread_steps
import tile_steps as steps
from builder import BLOCK_VARIABLES, Builder, Impossible
from expressions import condition
from product_steps import accumulator, chained_products, multiply, operand_type, product
from program import INDENT, NEXT_KERNEL, Program, Statement, words

Step = Callable[[Builder], None]


def thread_set(b: Builder) -> None:
    """Some warps, or some lanes of one, work alone, on shared tiles and on fragments of their own."""
    warps = b.threads // 32
    if warps < 2 or b.in_thread_set or len(b.program.threads) > 1:
        raise Impossible
    unit = b.rng.choice([1, 4]) if warps >= 8 else 1
    first = b.rng.randrange(warps // unit) * unit
    end = b.rng.randint(first // unit + 1, warps // unit) * unit
    threads = range(32 * first, 32 * end)
    if b.chance(0.2):
        threads = threads[b.rng.choice([0, 3]) : b.rng.choice([4, 16, 21])]
    with b.inside(f"if thread >= {threads.start} and thread < {threads.stop}:", "if True:"):
        b.running, b.in_loop = threads, False
        if b.chance(0.3):
            b.attempt(pipelined_products)
        grow(b, 2)


def branch(b: Builder) -> None:
    with b.inside(f"if {condition(b, {})}:"):
        grow(b, b.rng.randint(1, 2))
        if b.in_loop and b.chance(0.2):
            b.emit(b.rng.choice(["break", "continue"]))
    if b.chance(0.3):
        with b.inside("else:"):
            grow(b, 1)


def loop(b: Builder, step: Step | None = None) -> None:
    name, trips = b.name("k"), b.rng.choice([1, 2, 3, 3, 4, 5] + [3, 5, 9, 12, 12] * bool(step and not b.depth))
    axis = b.rng.choice(["block", "bx", "by"])
    varying = [b.scalar(b.rng.choice([0, trips, trips, trips])), f"T.min({axis} * 2 + {b.rng.randint(0, 1)}, {trips})"]
    varying.append(b.looked_up("block", b.blocks, trips + 1))
    extent = steady = b.rng.choice([str(trips)] * 3 + varying)
    if b.chance(0.25):
        extent = steady = b.count_tiles(name, trips, b.sides[1])
    elif b.chance(0.2):
        extent = f"T.min({list(b.uniform)[-1]} + {b.rng.randint(0, 2)}, {trips})"
    kind = f"Pipelined({extent}, num_stages={b.rng.randint(1, 4)})" if step or b.chance(0.6) else f"serial({extent})"
    head, counter = f"for {name} in T.{kind}:", b.name("x")
    if not step and b.chance(0.15):
        b.emit(f'{counter} = T.alloc_var("int32")', "pass")
        extent = steady  # This loop evaluates it each time.
        head = f"while {counter} < {extent}:\n{INDENT}{name} = {counter}\n{INDENT}{counter} += 1"
    with b.inside(head, f"for {name} in range({extent}):", {name: trips}):
        b.in_loop = True
        if step:
            grow(b, b.chance(0.1))
            step(b)
        if b.chance(0.2):
            b.attempt(thread_steps.change_variable)
        grow(b, b.rng.choice([0, 0, 0, 1] if step else [1, 2, 3]))


def pipelined_products(b: Builder) -> None:
    dtype = operand_type(b)
    if b.chance(0.15):
        b.attempt(thread_steps.change_variable)
    step: Step = partial(b.rng.choice([product, product, chained_products]), c=accumulator(b, dtype), dtype=dtype)
    if b.chance(0.3):  # The loop may take it for an operand.
        b.loaded((b.sides[0], b.sides[1]), dtype, "shared")
    other: Step = partial(product, c=accumulator(b, dtype), dtype=dtype) if b.chance(0.15) else step

    def twice(b: Builder) -> None:
        step(b)
        other(b)

    def sometimes(b: Builder) -> None:
        with b.inside(f"if {condition(b, {})}:"):
            step(b)
        if other is not step:
            with b.inside("else:"):
                other(b)

    loop(b, b.rng.choice([step] * 4 * (other is step) + [twice, sometimes, partial(loop, step=step)]))


SIMPLE_STEPS: list[Step] = [steps.fill, steps.store, steps.update_in_place, steps.combine_atomically, steps.histogram]
SIMPLE_STEPS += [steps.reshape, steps.scan, steps.overhanging_copy, steps.copy_bits, steps.transpose]
SIMPLE_STEPS += [steps.draw_tickets, steps.use_reducer, steps.walk_tensor, steps.move_within, steps.combine_in_turn]
SIMPLE_STEPS += [thread_steps.strided_loop]
SIMPLE_STEPS += [thread_steps.thread_code, thread_steps.change_variable, thread_steps.through_local_array]
SIMPLE_STEPS += [steps.parallel] * 6 + [steps.reduce] * 4 + [steps.copy, thread_steps.scalar_code, multiply] * 2
NESTING_STEPS: list[Step] = [branch, branch, loop, loop, loop, thread_set, thread_set, pipelined_products]


def grow(b: Builder, count: int) -> None:
    for _ in range(count):
        any(b.attempt(b.rng.choice(SIMPLE_STEPS + NESTING_STEPS * (b.depth < 2))) for _ in range(3))
    if count and b.depth and b.chance(0.6):
        b.attempt(steps.store)


def frame(program: Program, bodies: list[str]) -> str:
    # A size that only a dead branch names would be no parameter, so one that shapes nothing is passed as a scalar.
    shaping = words([Statement(program.columns, "")]).union(*(tensor.sizes for tensor in program.used_tensors()))
    sizes = [name for name in program.used_scalars() if name in shaping]
    parameters = []
    for tensor in program.used_tensors():
        extents = [
            size or (f'T.dynamic("{tensor.name}_{dim}", "{program.size_type}")' if dynamic else str(extent))
            for dim, (extent, dynamic, size) in enumerate(zip_longest(tensor.shape, tensor.dynamic, tensor.sizes))
        ]
        kind, strides = ("StridedTensor", f"{tensor.strides}, ") if tensor.strides else ("Tensor", "")
        parameters.append(f'{tensor.name}: T.{kind}(({", ".join(extents)},), {strides}"{tensor.dtype}")')
    parameters += [f"{name}: T.{program.size_type}" for name in program.used_scalars() if name not in sizes]
    columns, rows, planes = program.grid
    grid = f"{program.columns or columns}, {rows}" + f", {planes}" * (planes > 1)
    thread = "T.get_thread_binding()" + f" + T.get_thread_binding(1) * {program.threads[0]}" * (
        len(program.threads) > 1
    )
    lines = ["import tilelang", "import tilelang.language as T", ""]
    lines += [f'{name} = T.dynamic("{name}", "{program.size_type}")' for name in sizes]
    lines += ["", "", "@T.prim_func", "def generated("]
    lines += [*(f"{INDENT}{each}," for each in parameters), "):"]
    for body in bodies:
        lines.append(f"    with T.Kernel({grid}, threads={program.threads}) as (bx, by{', bz' * (planes > 1)}):")
        lines += ["        bz = 0"] * (planes == 1)
        lines += [f"        block = (bz * {rows} + by) * {columns} + bx", f"        thread = {thread}"]
        lines.append(textwrap.indent(body, 2 * INDENT))
    return "\n".join(lines)


def start(program: Program, rng: random.Random, sides: list[int], oddness: float) -> Builder:
    b = Builder(program, rng, sides, oddness)
    program.size_type = "int64" if b.chance(0.15) else "int32"
    if b.chance(0.3):
        program.columns = b.count_tiles("bx", program.grid[0], rng.choice([sides[0], sides[2]]))
    return b


def start_with_products(program: Program, rng: random.Random) -> Builder:
    """Sides that tensor cores take, on a small GPU: there a few blocks make several waves, and rings are short."""
    threads = rng.choice([128] * 10 + [256, 256, 256, 384, 384, 32, 64, 96])
    rows = rng.choice([max(threads // 2, 16)] * 6 + [64, 64, 128, 48])
    program.threads = (threads,)
    program.grid = rng.choice([(1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 3, 1), (2, 2, 1), (2, 3, 1), (3, 2, 1), (1, 2, 2)])
    program.options = rng.choice(["", "--limit num_sms=1", "--limit num_sms=2", "--limit num_sms=2"])
    if rng.random() < 0.4:
        program.options += f" --limit max_shared_memory_per_block={rng.randint(3, 10) * rows * 64}"
    sides = [rows, rng.choice([16, 16, 32, 32, 32, 64]), rng.choice([8, 16, 16, 24, 32, 32, 48, 64])]
    if rng.random() < 0.08:
        sides[1:] = rng.choice([64, 64, 128]), rng.choice([96, 128, 128, 256])
    b = start(program, rng, sides, oddness=rng.choice([0, 0, 0, 0.1, 0.3, 1]))
    b.plain = b.oddness == 0
    any(b.attempt(rng.choice([multiply, *[pipelined_products] * 5])) for _ in range(3))
    b.plain = False
    if rng.random() < 0.15:
        b.attempt(pipelined_products)
    grow(b, rng.choice([0, 0, 1, 1, 2]))
    return b


def start_with_any_shapes(program: Program, rng: random.Random) -> Builder:
    program.threads = rng.choice([*((each,) for each in [128, 128, 32, 64, 256, 48, 96, 384, 160, 8, 33]), (16, 4)])
    program.grid = rng.choice([(1, 1, 1), (1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (2, 2, 1), (1, 1, 2)])
    sides = [rng.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 16, 17, 24, 32, 32, 33, 48, 64, 100]) for _ in range(3)]
    b = start(program, rng, sides, oddness=1)
    grow(b, rng.randint(2, 5))
    return b


def store_results(b: Builder) -> None:
    for tile in b.tiles[::-1]:
        if tile.space == "fragment" or b.oddly(0.6):
            b.attempt(partial(steps.store, tile=tile))


def start_next_kernel(b: Builder) -> None:
    """Its blocks may read what any block of the first wrote."""
    b.body.append(NEXT_KERNEL)
    b.finished = [tensor for tensor in b.program.used_tensors() if tensor.written]
    b.tiles, b.declared, b.uniform = [], [], {name: b.uniform[name] for name in BLOCK_VARIABLES}


def draw(seed: int, rng: random.Random) -> Program:
    program = Program(seed, frame)
    b = rng.choice([start_with_products, start_with_any_shapes])(program, rng)
    store_results(b)
    if b.chance(0.1):
        start_next_kernel(b)
        grow(b, 2)
        store_results(b)
    return program
