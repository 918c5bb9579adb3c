"""Branches, loops and thread sets around random TileLang steps."""

from collections.abc import Callable
from functools import partial

import ordering_steps
import thread_steps
import tile_steps as steps
import vector_steps
from builder import Builder, Impossible
from expressions import condition
from product_steps import (
    accumulator,
    chained_products,
    converted_product,
    multiply,
    operand_type,
    product,
    scaled_product,
)
from program import INDENT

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


def loop(b: Builder, step: Step | None = None, skips: bool = True) -> None:
    """If it `skips`, an iteration may end before it reaches the step."""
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
            grow(b, skips and b.chance(0.1))
            step(b)
        if b.chance(0.2):
            b.attempt(thread_steps.change_variable)
        grow(b, b.rng.choice([0, 0, 0, 1] if step else [1, 2, 3]))


def pipelined_products(b: Builder) -> None:
    dtype = operand_type(b)
    if b.chance(0.15):
        b.attempt(thread_steps.change_variable)
    form = b.rng.choice([product] * 4 + [chained_products] * 2 + [scaled_product, converted_product])
    step: Step = partial(form, c=accumulator(b, dtype), dtype=dtype)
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
SIMPLE_STEPS += [ordering_steps.overlapping_stores, ordering_steps.varying_extents, ordering_steps.conditional_owner]
SIMPLE_STEPS += [steps.copy_to_shorter_slice, steps.shifted_load, steps.index_from_end, steps.move_between_views]
SIMPLE_STEPS += [thread_steps.divergent_loop, thread_steps.dealt_loops, vector_steps.vectorized_shift]
SIMPLE_STEPS += [thread_steps.strided_loop, thread_steps.block_update, thread_steps.carry_local]
SIMPLE_STEPS += [thread_steps.data_dependent_update]
SIMPLE_STEPS += [thread_steps.branch_with_barrier, vector_steps.vector_views, vector_steps.vector_slices]
SIMPLE_STEPS += [thread_steps.thread_code, thread_steps.change_variable, thread_steps.through_local_array]
SIMPLE_STEPS += [steps.parallel] * 6 + [steps.reduce] * 4 + [steps.copy, thread_steps.scalar_code, multiply] * 2
NESTING_STEPS: list[Step] = [branch, branch, loop, loop, loop, thread_set, thread_set, pipelined_products]


def grow(b: Builder, count: int) -> None:
    for _ in range(count):
        any(b.attempt(b.rng.choice(SIMPLE_STEPS + NESTING_STEPS * (b.depth < 2))) for _ in range(3))
    if count and b.depth and b.chance(0.6):
        b.attempt(steps.store)
