"""Random TileLang programs: the kernels around the steps."""

import math
import random
import textwrap
from collections.abc import Callable
from functools import partial
from itertools import zip_longest

import tile_steps as steps
from builder import BLOCK_VARIABLES, Builder
from control_flow import Step, grow, pipelined_products
from handover_steps import await_previous_kernel, feed_back, relay, roles, take_turns
from main_loops import main_loop
from ordering_steps import overlapping_stores
from product_steps import multiply
from program import INDENT, NEXT_KERNEL, Program, Statement, words

HANDOVERS: list[Step] = [relay, relay, relay, take_turns, feed_back, feed_back, roles, roles]
ROW_STEPS: list[Step] = [steps.scan, steps.update_in_place, steps.combine_atomically]
ROW_STEPS += [steps.parallel, steps.reduce] * 3

LEAST_SHARED_BYTES = 99 * 1024  # Of any target that the programs run on.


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
        if planes == 1 and program.seed % 7 == 0:  # Blocks are numbered along one axis.
            width = f"({program.columns or columns})"
            lines.append(f"    with T.Kernel({width} * {rows}, threads={program.threads}) as number:")
            lines += [f"        bx = number % {width}", f"        by = number // {width}"]
        else:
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
        limit = min(rng.randint(3, 10) * rows * 64, LEAST_SHARED_BYTES)
        program.options += f" --limit max_shared_memory_per_block={limit}"
    sides = [rows, rng.choice([16, 16, 32, 32, 32, 64]), rng.choice([8, 16, 16, 24, 32, 32, 48, 64])]
    if rng.random() < 0.08:
        sides[1:] = rng.choice([64, 64, 128]), rng.choice([96, 128, 128, 256])
    b = start(program, rng, sides, oddness=rng.choice([0, 0, 0, 0.1, 0.3, 1]))
    if rng.random() < 0.8:
        b.most_slots = min(max(32, math.ceil(max(sides[:2]) * max(sides[1:]) / threads)), b.most_slots)
    b.plain, b.multiplies = b.oddness == 0, True
    choices = HANDOVERS if rng.random() < 0.35 else [multiply, overlapping_stores, *[pipelined_products] * 5]
    any(b.attempt(rng.choice(choices)) for _ in range(3))
    b.plain = False
    if rng.random() < 0.15:
        b.attempt(pipelined_products)
    grow(b, rng.choice([0, 0, 1, 1, 2]))
    return b


def start_with_main_loop(program: Program, rng: random.Random) -> Builder:
    """A kernel as people write them, with little around its loop, so that it takes the scheduler's fast paths."""
    threads = rng.choice([128] * 8 + [256] * 3 + [384, 64])
    program.threads = (threads,)
    program.grid = rng.choice([(1, 1, 1), (1, 1, 1), (2, 1, 1), (1, 2, 1), (3, 1, 1), (2, 2, 1), (1, 2, 2)])
    program.options = rng.choice(["", "", "--limit num_sms=1", "--limit num_sms=2"])
    rows, textbook = rng.choice([threads // 2] * 6 + [16, 64, 128, 128, 128]), rng.random() < 0.3
    if textbook:
        program.grid = rng.choice([(1, 1, 1), (2, 1, 1), (1, 2, 1), (2, 2, 1), (1, 4, 1), (3, 2, 1)])
        program.options = rng.choice(["", "", "--limit num_sms=2", "--limit num_sms=8"])
    program.options += rng.choice(["", " --keep-tiles"])
    b = start(program, rng, [rows, rng.choice([16, 32, 32, 64]), rng.choice([16, 16, 32, 32, 64])], oddness=0)
    if rng.random() < 0.06:
        b.sides[2] = rng.choice([96, 128, 128, 256])
    b.plain = b.multiplies = True
    b.textbook = textbook
    any(b.attempt(main_loop) for _ in range(3))
    if textbook:
        return b
    if rng.random() < 0.1:
        b.attempt(main_loop)
    grow(b, rng.random() < 0.1)
    return b


def start_with_any_shapes(program: Program, rng: random.Random) -> Builder:
    program.threads = rng.choice([*((each,) for each in [128, 128, 32, 64, 256, 48, 96, 384, 160, 8, 33]), (16, 4)])
    program.grid = rng.choice([(1, 1, 1), (1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (2, 2, 1), (1, 1, 2)])
    sides = [rng.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 16, 17, 24, 32, 32, 33, 48, 64, 100]) for _ in range(3)]
    b = start(program, rng, sides, oddness=1)
    b.most_slots = rng.choice([16, 24, 32, 32, 128])
    if rng.random() < 0.25:
        grow(b, rng.randint(0, 2))
        any(b.attempt(rng.choice(HANDOVERS)) for _ in range(3))
        grow(b, rng.randint(0, 1))
    else:
        grow(b, rng.randint(2, 5))
    return b


def start_with_long_rows(program: Program, rng: random.Random) -> Builder:
    """A few blocks with several rows each, which tirc deals out to more blocks if no step mixes them."""
    program.threads = (32,)
    program.grid = rng.choice([(1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (2, 2, 1)])
    rows, length = rng.choice([4, 6, 8, 8, 16]), rng.choice([128, 128, 192, 200])
    b = start(program, rng, [rows, length, length], oddness=rng.choice([0, 0, 0.3]))
    b.plain = True

    def load_rows(b: Builder) -> None:
        b.loaded((rows, length))

    for step in [load_rows, *rng.choices(ROW_STEPS, k=rng.randint(1, 2))]:
        b.attempt(step)
    grow(b, rng.random() < 0.3)
    return b


def start_with_many_blocks(program: Program, rng: random.Random) -> Builder:
    """More blocks than the simulator holds at once take turns, so they deadlock unless they start in their order."""
    program.threads, program.grid = (32,), (rng.randint(140, 150), 3, 1)
    b = start(program, rng, [16, 16, 8], oddness=0)
    b.plain = b.multiplies = True
    b.attempt(take_turns)
    b.tiles = []  # Their sum is the result.
    return b


def store_results(b: Builder) -> None:
    tiles = [tile for tile in b.tiles[::-1] if tile.space == "fragment" or b.oddly(0.6)]

    def store_all(b: Builder) -> None:
        for tile in tiles:
            steps.store(b, tile)

    if not b.attempt(store_all):  # Saves running the model after each.
        for tile in tiles:
            b.attempt(partial(steps.store, tile=tile))


def start_next_kernel(b: Builder) -> None:
    """Its blocks may read what any block of the first wrote."""
    b.body.append(NEXT_KERNEL)
    b.finished = [tensor for tensor in b.program.used_tensors() if tensor.written]
    b.tiles, b.declared, b.uniform = [], [], {name: b.uniform[name] for name in BLOCK_VARIABLES}


Starts = dict[Callable[[Program, random.Random], Builder], int]  # Each with its weight.
ANY_KERNEL: Starts = {
    start_with_any_shapes: 100,
    start_with_products: 70,
    start_with_long_rows: 30,
    start_with_many_blocks: 1,
}
MAIN_LOOPS: Starts = {start_with_main_loop: 1}


def draw(seed: int, rng: random.Random, starts: Starts = ANY_KERNEL) -> Program:
    program = Program(seed, frame)
    (begin,) = rng.choices(list(starts), list(starts.values()))
    b = begin(program, rng)
    store_results(b)
    if b.chance(0.1):
        start_next_kernel(b)
        if b.chance(0.4):
            b.attempt(await_previous_kernel)
        grow(b, 2)
        store_results(b)
    return program
