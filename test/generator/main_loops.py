"""The main loop of a GEMM-like kernel: fetches, one to four GEMMs with arithmetic between them, and epilogues.

It is drawn in two phases. Each product first declares what outlasts the loop, and leaves steps for the loop's body.
The body then takes the fetches, all at its top or each before its use, and scatters control flow among the steps.
"""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial

from builder import HAS_PDL, Builder, Region, Tile, whole
from epilogues import EPILOGUES, atomic_store
from expressions import mask
from product_steps import POLICIES, RARE_OPERAND_TYPES, Operand, clear, gemm, rescale
from program import INDENT, Shape
from tile_fills import FILLS, Stream, add_bias, by_one_copy, change_in_place, scales

Action = Callable[[], object]


class MainLoop:
    def __init__(self, b: Builder) -> None:
        self.b, self.turn = b, b.name("k")
        self.dtype = b.rng.choice(RARE_OPERAND_TYPES if b.rng.random() < 0.2 else ["float16", "float16", "bfloat16"])
        self.sums = "int32" if self.dtype.endswith("int8") else "float32"
        self.m, self.k, self.n = b.sides
        self.k = max(self.k, 32) if "8" in self.dtype else self.k
        self.is_long = b.blocks <= 2 and b.rng.random() < (0.4 if b.textbook else 0.1)  # Worth splitting among blocks.
        self.trips = b.rng.choice([16, 17, 24, 32, 41, 64] if self.is_long else [1, 2, 3, 3, 4, 4, 5, 7])
        self.rows = b.rng.choice([1, 2, 7, 8, 16]) if b.rng.random() < 0.15 else 0  # Of A and C, if they have few.
        self.policy = b.rng.choice(["FullRow", "FullRow", *POLICIES])
        self.accumulators: list[Tile] = []
        self.operands: dict[Shape, Operand] = {}
        self.fetches: list[Action] = []
        self.steps: list[Action] = []

    def strays(self, probability: float) -> bool:
        return not self.b.textbook and self.b.rng.random() < probability

    def fetch(self, action: Action) -> None:
        (self.steps if self.strays(0.25) else self.fetches).append(action)

    def operand(self, shape: Shape, side: str) -> Operand:
        """One that an earlier product takes too, one that is loaded before the loop, or a new stream."""
        b = self.b
        if shape in self.operands and b.rng.random() < 0.25:
            return self.operands[shape]
        flipped = b.chance(0.2 if side == "A" else 0.5)
        stored = shape[::-1] if flipped else shape
        if self.strays(0.25 if side == "A" else 0.05):
            tile = b.loaded(stored, self.dtype, "fragment" if side == "A" and b.chance(0.5) else "shared")
        else:
            tile = b.allocate(stored, self.dtype, "shared")
            rows = self.rows * (side == "A")
            axis = "" if rows else b.rng.choice(["block", ""]) if self.strays(0.3) else "by" if side == "A" else "bx"
            stream = Stream(tile, self.turn, self.trips, int((side == "A") != flipped), axis, rows)
            self.fetch(
                partial(b.rng.choice(FILLS) if self.strays(0.2 if self.is_long else 0.5) else by_one_copy, b, stream)
            )
            if b.chance(0.3):
                self.steps.append(partial(change_in_place, b, tile))
        self.operands[shape] = Operand(whole(tile), flipped)
        return self.operands[shape]

    def accumulator(self, shape: Shape) -> Region:
        known = [tile for tile in self.accumulators if tile.shape == shape]
        if known and self.b.chance(0.5):
            return whole(self.b.rng.choice(known))
        uncleared = self.b.chance(0.3)
        self.accumulators.append(tile := self.b.allocate(shape, self.sums, "fragment", zeroed=uncleared))
        if not uncleared:
            clear(self.b, whole(tile))
        return whole(tile)

    def multiply(self, left: Operand, right: Operand, c: Region, clears: str = "False") -> None:
        policy = self.b.rng.choice(POLICIES) if self.b.chance(0.1) else self.policy
        self.steps.append(partial(gemm, self.b, left, right, c, clears, policy))

    def temporary_product(self, columns: int) -> Region:
        left, right = self.operand((self.m, self.k), "A"), self.operand((self.k, columns), "B")
        result, clears = whole(self.b.allocate((self.m, columns), self.sums, "fragment")), self.b.chance(0.6)
        if not clears:
            self.steps.append(partial(clear, self.b, result))
        self.multiply(left, right, result, str(clears))
        return result

    def narrowed(self, source: Region, space: str) -> Region:
        """An operand made of an accumulator."""
        b, result = self.b, whole(self.b.allocate(source.extents, self.dtype, space))

        def convert() -> None:
            names = list(variables := b.variables(source.extents))
            value = f'T.max(T.min(T.cast({source.element(names)}, "float32"), 1), {0 if self.dtype == "uint8" else -1})'
            value = f"T.if_then_else({mask(b, variables)}, {value}, 0.0)" if b.chance(0.4) else value
            target = source if b.chance(0.5) and source.tile not in self.accumulators else result
            with b.parallel(variables):
                b.emit(f"{target.element(names)} = {value}")
            if target is source:
                b.copy(source, result)

        self.steps.append(convert)
        return result

    # Each of these adds a product, and returns its number of GEMMs.

    def add_plain(self) -> int:
        left, right = self.operand((self.m, self.k), "A"), self.operand((self.k, self.n), "B")
        self.multiply(
            left, right, self.accumulator((self.m, self.n)), f"{self.turn} == 0" if self.b.chance(0.3) else "False"
        )
        return 1

    def add_scaled(self) -> int:
        """As with block scales: each iteration's product is scaled before it joins the sum."""
        b, dim, factors = self.b, self.b.rng.choice([0, 0, 1]), []
        self.fetch(lambda: factors.append(scales(b, (self.m, self.n)[dim], self.turn, self.trips)))
        part, total = self.temporary_product(self.n), self.accumulator((self.m, self.n))

        def add() -> None:
            names = list(variables := b.variables(total.extents))
            factor = f'T.cast({factors[0].name}[{names[dim]}], "{self.sums}")'
            with b.parallel(variables):
                b.emit(f"{total.element(names)} += {part.element(names)} * {factor}")

        self.steps.append(add)
        return 1

    def add_attention(self) -> int:
        scores, total = self.temporary_product(self.k), self.accumulator((self.m, self.n))
        if self.b.chance(0.4):
            self.steps.append(partial(add_bias, self.b, scores.tile, self.turn, self.trips))
        if self.b.chance(0.5):
            self.steps.append(partial(rescale, self.b, total, scores))
        weights = self.narrowed(scores, self.b.rng.choice(["fragment"] * 3 + ["shared"]))
        self.multiply(Operand(weights), self.operand((self.k, self.n), "B"), total)
        return 2

    def add_gradients(self) -> int:
        """As in attention's backward pass: scores feed one sum, and transposed, one that each iteration sends out."""
        b, scores = self.b, self.temporary_product(self.m)
        weights = self.narrowed(scores, "shared")
        self.multiply(Operand(weights), self.operand((self.m, self.n), "B"), self.accumulator((self.m, self.n)))
        sent = b.allocate((self.m, self.n), self.sums, "fragment")
        self.multiply(Operand(weights, flipped=True), self.operand((self.m, self.n), "B"), whole(sent), "True")
        self.steps.append(partial(atomic_store if b.chance(0.7) else b.rng.choice(EPILOGUES), b, sent, 0))
        return 3

    def add_recurrence(self) -> int:
        """As in linear attention: a state is an operand of one GEMM, and then the accumulator of another."""
        state = self.accumulator((self.m, self.n))
        previous = Operand(self.narrowed(state, "shared"))
        result = self.b.allocate((self.m, self.n), self.sums, "fragment")
        self.multiply(self.operand((self.m, self.m), "A"), previous, whole(result), "True")
        self.multiply(self.operand((self.m, self.k), "A"), self.operand((self.k, self.n), "B"), state)
        self.steps.append(partial(self.b.rng.choice(EPILOGUES), self.b, result, 0))
        return 2

    def add_products(self) -> None:
        left = 1 if self.is_long and self.b.chance(0.8) else self.b.rng.choice([1, 1, 1, 2, 2, 2, 3, 4])
        while left:
            forms = [self.add_plain] * 3 + [self.add_scaled] + [self.add_attention] * 4 * (left >= 2)
            if self.m <= 128:
                forms += [self.add_recurrence] * (left >= 2) + [self.add_gradients] * 4 * (left >= 3)
            left -= self.b.rng.choice(forms)()

    def head(self) -> tuple[str, str]:
        """The loop's first line, in the kernel and in the model."""
        b, turn, trips = self.b, self.turn, self.trips
        varying = [
            b.scalar(b.rng.choice([0, 1, trips, trips])),
            f"T.min({b.rng.choice(['bx', 'by'])} * 2 + 1, {trips})",
        ]
        varying += [b.looked_up("block", b.blocks, trips + 1)] * 2
        end = b.rng.choice(varying) if self.strays(0.5) else str(trips)
        end = b.count_tiles(turn, trips, self.k) if b.rng.random() < 0.15 else end
        first = b.looked_up("block", b.blocks, min(trips, 3)) if b.chance(0.3) else "0"
        model = f"for {turn} in range({first}, {end}):"
        if self.strays(0.12):
            b.emit(f'{(counter := b.name("x"))} = T.alloc_var("int32", init={first})', "pass")
            return f"while {counter} < {end}:\n{INDENT}{turn} = {counter}\n{INDENT}{counter} += 1", model
        bounds = end if first == "0" else f"{first}, {end}"
        kind = (
            f"serial({bounds})" if b.chance(0.3) else f"Pipelined({bounds}, num_stages={b.rng.choice([1, 2, 2, 3, 4])})"
        )
        return f"for {turn} in T.{kind}:", model

    def test(self) -> str:
        """A condition that differs among iterations."""
        b, turn, trips = self.b, self.turn, self.trips
        mark = b.looked_up(f"block * {trips} + {turn}", b.blocks * trips, 4)
        return b.rng.choice(
            [f"{mark} > 0", f"{mark} > 0", f"{turn} % 3 != 1", f"{turn} < {b.scalar(b.rng.randint(0, trips))}"]
        )

    def interruption(self) -> None:
        """What may stand anywhere in the loop."""
        b = self.b
        form = b.rng.choice(["break", "break", "continue", "barrier", "pdl", "guard"])
        if form == "barrier":
            b.emit("T.sync_threads()", "pass")
        elif form == "pdl":
            b.emit(f"if {HAS_PDL}{b.rng.choice(['', f' and {self.turn} == 0'])}:\n{INDENT}T.pdl_sync()", "pass")
        elif form == "guard":
            count_by_some_threads(b)
        else:
            b.emit(f"if not {self.test()}:\n{INDENT}{form}")

    def emit(self) -> None:
        b = self.b
        self.add_products()
        actions = b.rng.sample(self.fetches, len(self.fetches)) + self.steps
        for _ in range(self.strays(0.4) + self.strays(0.15)):
            actions.insert(b.rng.choice([0, len(actions), b.rng.randint(0, len(actions))]), self.interruption)
        guarded = b.rng.choice([0, 0, len(self.fetches), len(actions) - 1]) if self.strays(0.2) else None
        with b.inside(*self.head(), {self.turn: self.trips}), ExitStack() as conditions:
            for position, action in enumerate(actions):
                if position == guarded:
                    conditions.enter_context(b.inside(f"if {self.test()}:"))
                action()
        for tile in self.accumulators:
            b.rng.choice(EPILOGUES)(b, tile, self.rows)


def count_by_some_threads(b: Builder) -> None:
    threads, total = b.rng.choice([1, 32]), b.tensor((1,), "int32", written=True).name
    b.emit(f"if thread < {threads}:\n{INDENT}T.atomic_add({total}[0], 1)", f"{total}.atomic(np.add, 0, {threads})")


def main_loop(b: Builder) -> None:
    """It stands alone, under a condition, or in a loop over a block's tiles."""
    if b.chance(0.3):
        count_by_some_threads(b)
    tile, count, tiles = b.name("k"), b.rng.randint(2, 3), list(b.tiles)
    around = b.rng.choice(["if", "for"]) if b.rng.random() < 0.25 and not b.textbook else ""
    head = f"if {b.looked_up('block', b.blocks, 4)} > 0:" if around == "if" else f"for {tile} in range({count}):"
    with b.inside(head, bounds={tile: count} if around == "for" else None) if around else nullcontext():
        MainLoop(b).emit()
    b.tiles = tiles  # The epilogues have stored the results.
