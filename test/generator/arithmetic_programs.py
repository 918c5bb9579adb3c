"""Random scalar arithmetic on extreme values of every type: overflow, NaN, infinity and signed zero must survive.

Each expression is spelled alike in the kernel and in the model.
"""

import random

import arithmetic_model
from arithmetic_model import FLOATS, INTEGERS, PROMOTION
from builder import Builder
from program import Program, Tensor
from tilelang_programs import frame

WHOLE_NUMBERS = [0, 1, 1, 2, 3, 4, 7, 8, 10, 16, 100, 127, 255, 256, 65535, 2**31 - 1, -1, -1, -2, -8, -(2**31)]
FRACTIONS = ["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "3.0"]


class Expressions:
    def __init__(self, b: Builder, position: str, size: int) -> None:
        self.b, self.rng, self.position, self.size = b, b.rng, position, size
        self.earlier: list[tuple[str, str]] = []  # Types and texts, used again so that terms meet and cancel.

    def element(self, stem: str, dtype: str, values: tuple[int, int] = (0, 0)) -> str:
        name, tensors = f"{stem}_{dtype}", self.b.program.tensors
        if all(tensor.name != name for tensor in tensors):
            tensors.append(Tensor(name, (self.size,), dtype, stem.startswith("Out"), (False,), values))
        return f"{name}[{self.position}]"

    def constant(self, dtype: str) -> str:
        if dtype in FLOATS and self.b.chance(0.1) and not dtype.startswith("float8"):
            return f'{"-" * self.b.chance(0.5)}T.infinity("{dtype}")'
        return f'T.cast({self.rng.choice(FRACTIONS if dtype in FLOATS else WHOLE_NUMBERS)}, "{dtype}")'

    def leaf(self, dtype: str) -> str:
        if dtype in INTEGERS and self.b.chance(0.2):
            name = self.rng.choice([self.position, self.b.scalar(self.rng.choice(WHOLE_NUMBERS))])
            return f'T.cast({name}, "{dtype}")'
        return self.element(self.rng.choice("AAB"), dtype)

    def value(self, dtype: str, depth: int, in_sum: bool = False) -> str:
        """A product `in_sum` may be fused with it, so must be exact."""
        known = [text for kind, text in self.earlier if kind == dtype and not (in_sum and set("*/") & set(text))]
        if known and self.b.chance(0.15):
            return self.rng.choice(known)
        if depth <= 0:
            return self.leaf(dtype)
        if self.b.chance(0.2):
            text = self.conversion(dtype, depth - 1, in_sum)
        elif self.b.chance(0.1):
            arms = self.value(dtype, depth - 1, in_sum), self.second(dtype, depth - 1, in_sum)
            text = f"T.{self.rng.choice(['if_then_else', 'Select'])}({self.condition(depth - 1)}, {', '.join(arms)})"
        elif dtype in FLOATS:
            text = self.floating(dtype, depth - 1, in_sum)
        else:
            text = self.condition(depth - 1) if dtype == "bool" else self.integer(dtype, depth - 1)
        self.earlier.append((dtype, f"({text})"))
        return f"({text})"

    def second(self, dtype: str, depth: int, in_sum: bool = False) -> str:
        """An operand that is promoted to `dtype`."""
        if self.b.chance(0.4):
            return self.constant(dtype)
        lower = [each for each in PROMOTION[: PROMOTION.index(dtype)] if not dtype.startswith("float8")]
        return self.value(self.rng.choice(lower) if lower and self.b.chance(0.15) else dtype, depth - 1, in_sum)

    def conversion(self, dtype: str, depth: int, in_sum: bool) -> str:
        source = self.rng.choice(PROMOTION)
        text = self.value(source, depth, in_sum)
        if source in FLOATS and dtype in INTEGERS:  # Outside its range the result is undefined.
            least = 0 if dtype.startswith("u") else -96
            text = f'T.min(T.max({text}, T.cast({least}, "{source}")), T.cast(96, "{source}"))'
        return f'T.cast({text}, "{dtype}")'

    def integer(self, dtype: str, depth: int) -> str:
        x, y = self.value(dtype, depth), self.second(dtype, depth)
        if self.b.chance(0.5):
            x, y = (y, x) if self.b.chance(0.3) else (x, y)
            operator = self.rng.choice("++--**&|^")
            return f"T.{self.rng.choice(['min', 'max'])}({x}, {y})" if self.b.chance(0.2) else f"{x} {operator} {y}"
        bits = int(dtype.strip("uint"))
        number = f'T.cast({self.rng.choice([2, 3, 4, 7, 8, 16, 100, -1, -3, -8])}, "{dtype}")'
        divisor = number if self.b.chance(0.7) else f'({y} | T.cast(1, "{dtype}"))'
        count = f'T.cast({self.rng.randrange(bits) if self.b.chance(0.7) else f"{y} & {bits - 1}"}, "{dtype}")'
        return self.rng.choice(
            [
                *(f"{x} {operator} {divisor}" for operator in ("//", "%") * 2),
                *(f"T.{name}({x}, {divisor})" for name in ("truncdiv", "truncmod")),
                *(f"{x} {operator} {count}" for operator in ("<<", ">>")),
                f"{x} // {number} * {number} + {x} % {number}",
                f"({x} * {number} + {y}) // {number}",
                self.rng.choice(
                    [f"-{x}", f"~{x}", f"T.abs({x})", f"T.popcount({x})", f'T.cast(T.clz({x}), "{dtype}")']
                ),
            ]
        )

    def floating(self, dtype: str, depth: int, in_sum: bool) -> str:
        form = self.rng.choice("++--**/mmuu")
        in_sum |= form in "+-"
        x, y = self.value(dtype, depth, in_sum), self.second(dtype, depth, in_sum)
        if form == "u":
            return f"{self.rng.choice(['-', '-', 'T.abs', 'T.floor', 'T.ceil', 'T.trunc', 'T.round', 'T.sqrt'])}({x})"
        if form == "m":  # Of two zeros either may be the greater; the sum forgets which.
            x, y = self.value(dtype, depth, True), self.second(dtype, depth, True)
            return f'T.{self.rng.choice(["min", "max"])}({x}, {y}) + T.cast(0.0, "{dtype}")'
        if form in "*/" and in_sum:  # A division by a power of two becomes a product.
            x, y = (self.element(stem, dtype, (-6, 7)) for stem in ("Small", "Tiny"))
            y = self.constant(dtype) if self.b.chance(0.4) else y
        x, y = (y, x) if self.b.chance(0.3) else (x, y)
        return f"{x} {form} {y}"

    def condition(self, depth: int) -> str:
        if depth > 0 and self.b.chance(0.3):
            first, second = self.condition(depth - 1), self.condition(depth - 1)
            return self.rng.choice([f"T.And({first}, {second})", f"T.Or({first}, {second})", f"T.Not({first})"])
        dtype = self.rng.choice([kind for kind, _ in self.earlier[-4:] if kind != "bool"] + PROMOTION[1:][::3])
        x = self.value(dtype, depth)
        if dtype in FLOATS and self.b.chance(0.2):
            return f"T.{self.rng.choice(['isnan', 'isinf', 'isfinite'])}({x})"
        return f"{x} {self.rng.choice(['<', '<=', '>', '>=', '==', '!='])} {self.second(dtype, depth)}"


def draw(seed: int, rng: random.Random) -> Program:
    extent = rng.choice([32, 64, 64, 128, 50])
    blocks = 256 // extent
    program = Program(seed, frame, arithmetic_model, threads=(32,), grid=(blocks, 1, 1))
    b = Builder(program, rng, [extent])
    types = rng.sample(PROMOTION + ["int32", "int64", "float32", "float16", "bfloat16"], 2)
    with b.parallel({"i": extent}):
        b.emit(f"at = block * {extent} + i")
        expressions = Expressions(b, "at", blocks * extent)
        for _ in range(4):
            dtype, name = rng.choice(types), b.name("x")
            lines = [f"{name} = {expressions.value(dtype, rng.randint(1, 4))}"]
            lines.append(f"{expressions.element(b.name('Out'), dtype)} = {name}")
            if dtype in FLOATS:  # Zeros compare equal, whatever their signs.
                lines.append(f"{expressions.element(b.name('OutSign'), 'bool')} = 1.0 / {name} < 0.0")
            b.emit("\n".join(lines))
    return program
