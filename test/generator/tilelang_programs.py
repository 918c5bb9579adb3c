"""Random TileLang programs: control flow around the steps, and the kernel around that."""

import random
import textwrap
from collections.abc import Callable
from functools import partial

import tile_steps as steps
from builder import Builder, Impossible
from expressions import condition
from product_steps import accumulator, chained_products, multiply, operand_type, product
from program import INDENT, Program

Step = Callable[[Builder], None]


def thread_set(b: Builder) -> None:
    """Some warps work alone, on shared tiles."""
    warps = b.threads // 32
    if warps < 2 or "fragment" not in b.spaces or len(b.program.threads) > 1:
        raise Impossible
    first = b.rng.randrange(warps)
    end = b.rng.randint(first + 1, warps)
    with b.inside(f"if thread >= {32 * first} and thread < {32 * end}:", "if True:"):
        b.spaces, b.in_loop = ["shared"], False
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
    name, trips = b.name("k"), b.rng.choice([1, 2, 3, 3, 4, 5] + [3, 5, 9] * bool(step and not b.depth))
    axis = b.rng.choice(["block", "bx", "by"])
    varying = [b.scalar(b.rng.choice([0, trips, trips, trips])), f"T.min({axis} * 2 + {b.rng.randint(0, 1)}, {trips})"]
    varying.append(b.looked_up("block", b.blocks, trips + 1))
    extent = b.rng.choice([str(trips)] * 3 + varying)
    kind = f"Pipelined({extent}, num_stages={b.rng.randint(1, 4)})" if step or b.chance(0.6) else f"serial({extent})"
    head, counter = f"for {name} in T.{kind}:", b.name("x")
    if not step and b.chance(0.15):
        b.emit(f'{counter} = T.alloc_var("int32")', "pass")
        head = f"while {counter} < {extent}:\n{INDENT}{name} = {counter}\n{INDENT}{counter} += 1"
    with b.inside(head, f"for {name} in range({extent}):", {name: trips}):
        b.in_loop = True
        if step:
            grow(b, b.chance(0.1))
            step(b)
        grow(b, b.rng.choice([0, 0, 0, 1] if step else [1, 2, 3]))


def pipelined_products(b: Builder) -> None:
    dtype = operand_type(b)
    step: Step = partial(b.rng.choice([product, chained_products]), c=accumulator(b, dtype), dtype=dtype)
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
SIMPLE_STEPS += [steps.reshape, steps.cumsum, steps.thread_code]
SIMPLE_STEPS += [steps.parallel] * 6 + [steps.reduce] * 4 + [steps.copy, steps.scalar_code, multiply] * 2
NESTING_STEPS: list[Step] = [branch, branch, loop, loop, loop, thread_set, pipelined_products]


def grow(b: Builder, count: int) -> None:
    for _ in range(count):
        any(b.attempt(b.rng.choice(SIMPLE_STEPS + NESTING_STEPS * (b.depth < 2))) for _ in range(3))
    if count and b.depth and b.chance(0.6):
        b.attempt(steps.store)


def frame(program: Program, body: str) -> str:
    parameters = []
    for tensor in program.used_tensors():
        extents = [
            f'T.dynamic("{tensor.name}_{dim}")' if dynamic else str(extent)
            for dim, (extent, dynamic) in enumerate(zip(tensor.shape, tensor.dynamic, strict=True))
        ]
        parameters.append(f'{tensor.name}: T.Tensor(({", ".join(extents)},), "{tensor.dtype}")')
    parameters += [f"{name}: T.int32" for name in program.scalars]
    columns, rows, planes = program.grid
    grid = f"{'columns' if 'columns' in program.scalars else columns}, {rows}" + f", {planes}" * (planes > 1)
    thread = "T.get_thread_binding()" + f" + T.get_thread_binding(1) * {program.threads[0]}" * (
        len(program.threads) > 1
    )
    return "\n".join(
        [
            "import tilelang.language as T\n\n\n@T.prim_func\ndef generated(",
            *(f"{INDENT}{each}," for each in parameters),
            "):",
            f"    with T.Kernel({grid}, threads={program.threads}) as (bx, by{', bz' * (planes > 1)}):",
            *["        bz = 0"] * (planes == 1),
            f"        block = (bz * {rows} + by) * {columns} + bx",
            f"        thread = {thread}",
            textwrap.indent(body, 2 * INDENT),
        ]
    )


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
    b = Builder(program, rng, sides, oddness=rng.choice([0, 0, 0.1, 0.3, 1]))
    any(b.attempt(rng.choice([multiply, *[pipelined_products] * 5])) for _ in range(3))
    if rng.random() < 0.15:
        b.attempt(pipelined_products)
    grow(b, rng.choice([0, 0, 1, 1, 2]))
    return b


def start_with_any_shapes(program: Program, rng: random.Random) -> Builder:
    program.threads = rng.choice([*((each,) for each in [128, 128, 32, 64, 256, 48, 96, 384, 160, 8, 33]), (16, 4)])
    program.grid = rng.choice([(1, 1, 1), (1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (2, 2, 1), (1, 1, 2)])
    sides = [rng.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 16, 17, 24, 32, 32, 33, 48, 64, 100]) for _ in range(3)]
    b = Builder(program, rng, sides)
    grow(b, rng.randint(2, 5))
    return b


def draw(seed: int, rng: random.Random) -> Program:
    program = Program(seed, frame)
    b = rng.choice([start_with_products, start_with_any_shapes])(program, rng)
    if b.chance(0.2):
        program.scalars["columns"] = program.grid[0]
    for tile in b.tiles[::-1]:
        if tile.space == "fragment" or b.oddly(0.6):
            b.attempt(partial(steps.store, tile=tile))
    return program
