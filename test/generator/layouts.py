"""Layouts that an author may give a tile. None changes what a program means."""

import random

from program import Shape


def shared_layout(rng: random.Random, name: str, shape: Shape) -> str:
    columns = shape[1]
    if rng.random() < 0.5:
        return f"tilelang.layout.make_{rng.choice(['', 'half_bank_', 'quarter_bank_'])}swizzled_layout({name})"
    padded = f"i * {columns + rng.choice([1, 4, 8])} + j"
    formula = rng.choice(["[j, i]", "[j // 8, i, j % 8]", "[i // 2, j, i % 2]", f"[i, (i + j) % {columns}]", padded])
    return f"T.Layout({shape}, lambda i, j: {formula})"


def fragment_layout(rng: random.Random, shape: Shape, threads: int, most_slots: int) -> str:
    run = rng.choice([each for each in (1, 2, 4) if each <= shape[1]])
    across = rng.choice([each for each in range(1, shape[1] // run + 1) if threads % each == 0])
    down = rng.choice([each for each in range(1, shape[0] + 1) if threads // across % each == 0])
    row, column = f"i % {down}", f"j // {run} % {across}"
    formula = rng.choice([f"{row} * {across} + {column}", f"{column} * {down} + {row}"])
    if shape[0] * shape[1] > most_slots * across * down:
        return ""
    return f"T.Fragment({shape}, forward_thread_fn=lambda i, j: {formula})"


def annotation(rng: random.Random, name: str, shape: Shape, threads: int, most_slots: int) -> str:
    """For a matrix in the registers of `threads`, or in shared memory if that is 0."""
    layout = fragment_layout(rng, shape, threads, most_slots) if threads else shared_layout(rng, name, shape)
    return f"T.annotate_layout({{{name}: {layout}}})" if layout else ""
