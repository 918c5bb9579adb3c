"""Random indices, values and conditions. Each is spelled alike in the kernel and in the model."""

from builder import Bounds, Builder, Tile


def index(b: Builder, extent: int, variables: Bounds) -> str:
    """Stays below `extent`."""
    if not variables or b.chance(0.08):
        return b.below(extent)
    matching = [name for name, bound in variables.items() if bound == extent]
    if matching and b.chance(0.75):
        return b.rng.choice(matching)
    name, bound = b.rng.choice(list(variables.items()))
    other, other_bound = b.rng.choice(list(variables.items()))
    text, reach = b.rng.choice(
        [
            (name, bound),
            (name, bound),
            (f"{bound - 1} - {name}", bound),
            (f"{name} // 2", (bound + 1) // 2),
            (f"{name} // 8", (bound + 7) // 8),
            (f"{name} * 2 + 1", 2 * bound),
            (f"{name} + {b.below(4)}", bound + 3),
            (f"{name} ^ 1", bound + 1),
            (f"{name} * {other_bound} + {other}", bound * other_bound),
        ]
    )
    if reach <= extent:
        return f"({text})"
    return f"({text}) % {extent}" if b.chance(0.7) else f"T.min({text}, {extent - 1})"


def element(b: Builder, tile: Tile, variables: Bounds) -> str:
    names, bounds = list(variables), tuple(variables.values())
    if bounds == tile.shape and b.chance(0.7):
        return f"{tile.name}[{', '.join(names)},]"
    indices = [index(b, extent, variables) for extent in tile.shape]
    if b.chance(0.06):
        dim = b.rng.randrange(len(indices))
        indices[dim] = f"{leaf(b, variables, 'int32')} % {tile.shape[dim]}"
    return f"{tile.name}[{', '.join(indices)},]"


def leaf(b: Builder, variables: Bounds, dtype: str) -> str:
    draw = b.rng.random()
    if draw < 0.65 and b.visible():
        text = element(b, b.any_tile(), variables)
    elif draw < 0.88 and variables:
        text = b.input(tuple(variables.values()), b.rng.choice(["float16", "float32", "int8"])).element(list(variables))
    else:
        text = b.rng.choice([*variables, *b.uniform])
    return f'T.cast({text}, "{dtype}")'


def value(b: Builder, variables: Bounds) -> str:
    dtype = b.rng.choice(["float32", "float32", "int32", "int32", "int64"])
    x, y = leaf(b, variables, dtype), leaf(b, variables, dtype)
    forms = [x, f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"T.max({x}, {y})", f"T.min({x}, 2) + 1"]
    forms.append(f"T.if_then_else({condition(b, variables)}, {x}, {y})")
    if dtype == "float32" and variables:
        forms += [f"T.if_then_else({mask(b, variables)}, {x}, 1.0)", f"T.if_then_else({mask(b, variables)}, 0.0, {x})"]
    elif dtype != "float32":
        forms += [f"({x} + {y}) % 7 - 3", f"({x} * 3 - {y}) // 4", f"({x} ^ {y}) & 3", f"({x} >> 1) | 2"]
    return b.rng.choice(forms)


def condition(b: Builder, variables: Bounds) -> str:
    """The same in every thread if there are no variables."""
    name, bound = b.rng.choice(list((variables or b.uniform).items()))
    limit = b.rng.randint(1, bound)
    return b.rng.choice(
        [
            f"{name} < {limit}",
            f"{name} >= {limit - 1}",
            f"{name} < {b.scalar(min(limit, 5))}",
            f"{name} % {b.rng.randint(2, 3)} != 1",
            f"{leaf(b, variables, 'int32')} >= 0",
        ]
    )


def mask(b: Builder, variables: Bounds) -> str:
    """A comparison of sums of indices, which may hold for all of a tile, part of it or none."""
    total = " + ".join(f"{name} * {b.rng.choice([1, 1, -1, -1, 2, 0])}" for name in variables)
    edge = b.rng.choice([0, 0, 1, -1]) + sum(b.rng.choice([0, 1, -1]) * (extent - 1) for extent in variables.values())
    moving = f"{b.rng.choice(list(b.uniform)[:3] + list(b.uniform)[-1:] * 3)} * {b.rng.choice([1, -1, 16, -16, 32])}"
    sides = [total, f"{moving} + {edge}"]
    if b.chance(0.15):  # A sum that wraps, at some elements or at none. Only the model needs the cast.
        extreme = b.rng.choice([2**31 - 1, -(2**31)])
        for side in b.rng.choice([[0], [0], [1], [0, 1]]):
            near = b.scalar(extreme - b.rng.choice([0, 1, 7, 20, 70]) * (1 if extreme > 0 else -1))
            sides[side] = f'T.cast({sides[side]} + {near}, "int32")'
    test = f" {b.rng.choice(['<', '<=', '>', '>='])} ".join(sides)
    return f"T.{b.rng.choice(['And', 'Or'])}({test}, {mask(b, variables)})" if b.chance(0.25) else test
