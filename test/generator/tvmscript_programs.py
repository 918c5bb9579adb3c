"""Random TVMScript programs: a chain of maps and reductions, each under a random schedule.

The model sees only what a stage computes. The source has its loops split, reordered and bound to threads, and its
operands cached in buffers that are declared whole, as a schedule leaves them.
"""

import math
import random
import textwrap
from dataclasses import dataclass, replace

from builder import Builder, Tile
from program import INDENT, Program, Shape, Statement

TYPES = ["float32", "float32", "float16", "int32", "int64", "int16", "float64"]
OPERAND_TYPES = [*TYPES, "bfloat16", "int8", "uint8", "uint16", "uint32", "bool", "float8_e4m3fn", "float8_e5m2"]
BLOCK, VIRTUAL, THREAD, INNER = range(4)  # An axis is split into one loop for each. A reduced one has no blocks.


@dataclass
class Axis:
    name: str
    extent: int
    reduced: bool
    factors: list[int]  # Of the loops inside the outermost.
    size: str  # The extent, as the kernel knows it.

    @property
    def span(self) -> int:
        return math.prod(self.factors)

    @property
    def is_ragged(self) -> bool:
        return not self.size.isdigit() or self.extent % self.span != 0

    @property
    def value(self) -> str:
        return " + ".join(f"{self.name}_{level} * {math.prod(self.factors[level:])}" for level in range(4))

    def loop(self, level: int, kind: str = "serial", options: str = "") -> str:
        count = self.factors[level - 1] if level else f"({self.size} + {self.span - 1}) // {self.span}"
        return f"for {self.name}_{level} in T.{kind}({count}{options}):"

    def bound(self, level: int, thread: str) -> str:
        return self.loop(level, "thread_binding", f', thread="{thread}"')


@dataclass
class Index:
    """A sum of multiples of axes, shifted so that it starts at 0."""

    terms: list[tuple[int, Axis]]

    @property
    def shift(self) -> int:
        return sum(-factor * (axis.extent - 1) for factor, axis in self.terms if factor < 0)

    @property
    def text(self) -> str:
        return " + ".join([*(f"{axis.name} * {factor}" for factor, axis in self.terms), str(self.shift)])

    @property
    def extent(self) -> int:
        return 1 + sum(abs(factor) * (axis.extent - 1) for factor, axis in self.terms)

    def window(self) -> tuple[str, int]:
        """The origin and the extent of what one block reads in one pass of the outermost reduced loops."""
        corners = (f"({a.name}_0 * {a.span} + {(a.span - 1) * (factor < 0)}) * {factor}" for factor, a in self.terms)
        reach = sum(abs(factor) * (axis.span - 1) for factor, axis in self.terms)
        return " + ".join([*corners, str(self.shift)]), reach + 1


def nest(heads: list[str], *body: str) -> str:
    text = "\n".join(filter(None, body))
    for head in reversed(heads):
        text = f"{head}\n{textwrap.indent(text, INDENT)}"
    return text


def element(name: str, indices: list[str]) -> str:
    return f"{name}[{', '.join(indices)},]"


def extents_of(indices: list[Index]) -> Shape:
    return tuple(index.extent for index in indices)


def padded_element(tile: Tile, indices: list[str], extents: Shape) -> str:
    """The indices run up to `extents`."""
    text = element(tile.name, indices)
    for at, side, extent in zip(indices, tile.shape, extents, strict=True):
        text = f'T.if_then_else({at} < {side}, {text}, T.Cast("{tile.dtype}", 0))' if side < extent else text
    return text


def masked(tile: Tile) -> Tile:
    """The model computes both arms of a choice, so must be allowed past the end."""
    return replace(tile, name=f"T.masked({tile.name})")


class Stage:
    """One kernel. If `given`, its first operand is an earlier result."""

    def __init__(self, b: Builder, given: Tile | None, last: bool) -> None:
        self.b = b
        shape = given.shape if given else tuple(b.rng.choice(b.sides) for _ in range(b.rng.choice([1, 2, 2, 3, 3])))
        kept = b.rng.randint(1, min(len(shape), 2))
        self.dtype = given.dtype if given else b.rng.choice(TYPES)
        dynamic = last and b.chance(0.25)
        self.result = self.declare(shape[:kept], "global") if not last else b.tensor(shape[:kept], self.dtype, True)
        if last:
            b.program.tensors[-1].dynamic = (dynamic,) + (False,) * (kept - 1)
        self.across_threads = kept == 1 < len(shape) and b.chance(0.5)
        self.axes = [self.axis(extent, dim >= kept, dim == kept) for dim, extent in enumerate(shape)]
        if dynamic:
            self.axes[0].size = f"{self.result.name}_0"
        self.spatial, self.reduced = self.axes[:kept], self.axes[kept:]
        threaded = self.spatial + self.reduced[: self.across_threads]
        self.threads = dict(zip(b.rng.sample("xy"[: len(threaded)], len(threaded)), threaded, strict=True))
        self.operands = [(given, [Index([(1, axis)]) for axis in self.axes]) if given else self.operand()]
        self.operands += [self.operand() for _ in range(b.rng.choice([0, 1, 1]))]
        self.operator = b.rng.choice(["+", "-", "*"])
        self.combine = b.rng.choice(["add", "add", "max", "min"])

    def axis(self, extent: int, reduced: bool, is_first_reduced: bool) -> Axis:
        rng = self.b.rng
        virtual = 1 if reduced or self.across_threads else rng.choice([1, 1, 1, 2])
        threads = 1 if reduced else rng.choice([1, 2, 3, 4, 8, 16])
        if is_first_reduced and self.across_threads:
            threads = rng.choice([2, 4, 7, 16, 32, 48, 64])
        return Axis(self.b.name("v"), extent, reduced, [virtual, threads, rng.choice([1, 1, 2, 3, 4])], str(extent))

    def operand(self) -> tuple[Tile, list[Index]]:
        b, indices = self.b, []
        for axis in b.rng.sample(self.axes, b.rng.randint(1, min(len(self.axes), 2))):
            second = [(1, b.rng.choice(self.axes))] * b.chance(0.2)
            indices.append(Index([(b.rng.choice([1, 1, 1, 1, 2, -1]), axis), *second]))
        # What a shorter tensor lacks reads as zero.
        shape = tuple(max(1, index.extent - b.chance(0.15) * b.rng.choice([1, 4])) for index in indices)
        tensor = b.tensor(shape, b.rng.choice(OPERAND_TYPES) if b.chance(0.3) else self.dtype, written=False)
        if b.chance(0.15):
            flat, view = b.program.tensors[-1], Tile(b.name("View"), shape, tensor.dtype, "global")
            flat.shape, flat.dynamic = (math.prod(shape),), (False,)
            b.program.declarations[view.name] = Statement(
                f'{view.name} = T.decl_buffer({shape}, "{view.dtype}", data={flat.name}.data)',
                f'{view.name} = T.buffer({flat.name}.data.reshape({shape}), "{view.dtype}")',
            )
            return view, indices
        return tensor, indices

    def declare(self, shape: Shape, scope: str, dtype: str = "") -> Tile:
        name, dtype = self.b.name("cache"), dtype or self.dtype
        self.b.program.declarations[name] = Statement(
            f'{name} = T.alloc_buffer({shape}, "{dtype}", scope="{scope}")',
            f'{name} = T.buffer(np.full({shape}, np.nan), "{dtype}")',
        )
        return Tile(name, shape, dtype, scope)

    def block(self, axes: list[Axis], *body: str) -> str:
        bindings = [f"{a.name} = T.axis.{'reduce' if a.reduced else 'spatial'}({a.size}, {a.value})" for a in axes]
        inside = " and ".join(f"{axis.value} < {axis.size}" for axis in axes if axis.is_ragged)
        return nest([f'with T.block("{self.b.name("block")}"):'], *bindings, inside and f"T.where({inside})", *body)

    def fetch(self, tensor: Tile, indices: list[Index]) -> tuple[Tile, str]:
        """A shared cache, and the loops in which all threads fill the part that is needed next."""
        b, windows = self.b, [index.window() for index in indices]
        cache = self.declare(extents_of(indices), b.rng.choice(["shared", "shared.dyn"]), tensor.dtype)
        run, count = b.rng.choice([1, 1, 2, 4]), math.prod(extent for _, extent in windows)
        loops, place, step = [], "turn", run
        for letter, axis in self.threads.items():
            threads = axis.factors[THREAD - 1]
            loops.append(f'for t{letter} in T.thread_binding({threads}, thread="threadIdx.{letter}"):')
            place, step = f"({place} * {threads} + t{letter})", step * threads
        loops = [f"for turn in range({-(-count // step)}):", *loops, f"for lane in T.vectorized({run}):"]
        place = f"({place} * {run} + lane)"
        bindings, tests, stride = [], [f"{place} < {count}"], count
        for dim, ((origin, extent), side) in enumerate(zip(windows, cache.shape, strict=True)):
            stride //= extent
            at = f"{origin} + {place} // {stride} % {extent}"
            bindings.append(f"w{dim} = T.axis.spatial({side}, {at})")
            tests += [f"0 <= {at}", f"{at} < {side}"]
        bindings.append(f"T.where({' and '.join(tests)})")
        if len(windows) > 1 and b.chance(0.3):
            bindings.append(f'T.block_attr({{"buffer_dim_align": [[0, 0, 8, {b.rng.choice([0, 1, 4])}]]}})')
        names = [f"w{dim}" for dim in range(len(windows))]
        move = f"{element(cache.name, names)} = {padded_element(tensor, names, cache.shape)}"
        return cache, nest([*loops, f'with T.block("{cache.name}"):'], *bindings, move)

    def term(self, tiles: list[Tile]) -> str:
        loads = []
        for tile, (_, at) in zip(tiles, self.operands, strict=True):
            load = padded_element(tile, [each.text for each in at], extents_of(at))
            loads.append(load if tile.dtype == self.dtype else f'T.Cast("{self.dtype}", {load})')
        return f" {self.operator} ".join(loads)

    def start(self) -> int:
        return {"add": 0, "max": -2000, "min": 2000}[self.combine]

    def model(self) -> str:
        def over(axes: list[Axis], statement: str) -> str:
            extents = tuple(axis.extent for axis in axes)
            return nest([f"for {', '.join(axis.name for axis in axes)}, in T.parallel(*{extents}):"], statement)

        at, term = [axis.name for axis in self.spatial], self.term([masked(tensor) for tensor, _ in self.operands])
        if not self.reduced:
            return over(self.axes, f"{element(self.result.name, at)} = {term}")
        combine = {"add": "np.add", "max": "np.maximum", "min": "np.minimum"}[self.combine]
        return nest(
            [],
            over(self.spatial, f"{element(self.result.name, at)} = {self.start()}"),
            over(self.axes, f"{self.result.name}.atomic({combine}, ({', '.join(at)},), {term})"),
        )

    def inner_loops(self, axes: list[Axis]) -> list[str]:
        *outer, last = self.b.rng.sample(axes, len(axes))
        kinds = ["serial", "unroll"] + ["vectorized"] * (not last.reduced and not self.across_threads)
        return [axis.loop(INNER, self.b.rng.choice(kinds if axis is last else kinds[:2])) for axis in (*outer, last)]

    def source(self) -> str:
        b, at = self.b, [axis.name for axis in self.spatial]
        heads = [axis.bound(BLOCK, f"blockIdx.{letter}") for axis, letter in zip(self.spatial, "xy", strict=False)]
        heads += [axis.bound(VIRTUAL, f"vthread.{letter}") for axis, letter in zip(self.spatial, "xy", strict=False)]
        heads += [axis.bound(THREAD, f"threadIdx.{letter}") for letter, axis in self.threads.items()]
        caches = [
            self.fetch(tensor, reads) if self.suits_cache(reads) else (tensor, "") for tensor, reads in self.operands
        ]
        fetches = [loops for _, loops in caches if loops]
        in_registers = not self.across_threads and self.spatial[0].size.isdigit() and b.chance(0.5)
        sums = element(self.declare(self.result.shape, "local").name if in_registers else self.result.name, at)

        term, init, clearing = self.term([tile for tile, _ in caches]), "", ""
        if self.reduced:
            term = f"{sums} + ({term})" if self.combine == "add" else f"T.{self.combine}({sums}, {term})"
            start = f"{sums} = T.{self.dtype}({self.start()})"
            if self.across_threads or b.chance(0.5):
                init = nest(["with T.init():"], start)
            else:
                clearing = nest(self.inner_loops(self.spatial), self.block(self.spatial, start))
        passes = [axis.loop(BLOCK) for axis in self.reduced]
        if passes and fetches and not self.across_threads and b.chance(0.5):
            stages = [0] * len(fetches) + [b.rng.randint(1, 2)]
            plan = {"software_pipeline_stage": stages, "software_pipeline_order": list(range(len(stages)))}
            plan |= {"software_pipeline_async_stages": [0]} if b.chance(0.5) else {}
            passes[-1] = self.reduced[-1].loop(BLOCK, options=f", annotations={plan}")
        single = [axis.loop(VIRTUAL) for axis in self.reduced]
        single += [axis.loop(THREAD) for axis in self.reduced[self.across_threads :]]
        work = nest(single + self.inner_loops(self.axes), self.block(self.axes, init, f"{sums} = {term}"))
        write_back = self.block(self.spatial, f"{element(self.result.name, at)} = {sums}")
        return nest(
            heads,
            clearing,
            nest(passes, *fetches, work),
            nest(self.inner_loops(self.spatial), write_back) * in_registers,
        )

    def suits_cache(self, indices: list[Index]) -> bool:
        return math.prod(index.window()[1] for index in indices) <= 2048 and self.b.chance(0.6)


def launch_by_hand(b: Builder) -> None:
    """A kernel with no blocks: in a pipelined loop its threads fill a shared buffer, and add up each other's parts."""
    rng, dtype = b.rng, b.rng.choice(["float32", "float16", "int32", "int64"])
    blocks, threads, run, trips = rng.randint(1, 3), rng.choice([7, 32, 48, 128]), rng.choice([1, 2, 4, 8]), 5
    count = rng.choice([str(rng.randint(1, trips)), b.scalar(rng.randint(0, trips)), "bx + 1"])
    length = blocks * trips * threads * run
    source = b.tensor((length - rng.choice([0, 1, 8, length // 2]),), dtype, written=False, values=(-1, 1))
    totals, tile = b.tensor((run * 32,), dtype, written=True), Tile(b.name("s"), (threads, run), dtype, "shared")
    position = f"((bx * {trips} + k) * {threads} + tx) * {run} + v"
    fill, model_fill = (
        f"{tile.name}[tx, v] = {padded_element(t, [position], (length,))}" for t in (source, masked(source))
    )
    term = f"{tile.name}[(tx * {rng.choice([1, -1, 3])} + {rng.randint(0, 2)} * k) % {threads}, v]"
    test, at = rng.choice(["k != 1", f"tx < {threads // 2}", "(k + bx) % 2 == 0", "k >= 0"]), f"tx % 32 * {run} + v"
    plan = {"software_pipeline_stage": [0, rng.randint(1, 3)], "software_pipeline_order": [0, 1]}
    lanes = f"for tx, v in T.parallel({threads}, {run}):"
    b.emit(
        nest(
            [
                f'with T.launch_thread("blockIdx.x", {blocks}) as bx:',
                f'with T.launch_thread("threadIdx.x", {threads}) as tx:',
                f"for k in T.serial({count}, annotations={plan if b.chance(0.7) else {}}):",
            ],
            f'{tile.name} = T.decl_buffer({tile.shape}, "{dtype}", scope="shared")',
            nest([f"for v in T.vectorized({run}):"], fill),
            nest(
                [f"if {test}:", f"for v in range({run}):"],
                f'T.evaluate(T.call_extern("{dtype}", "atomicAdd", T.address_of({totals.name}[{at}]), {term}))',
            ),
        ),
        nest(
            [f"for bx in range({blocks}):", f"for k in range({count}):"],
            f'{tile.name} = T.buffer(np.zeros({tile.shape}), "{dtype}")',
            nest([lanes], model_fill),
            nest([lanes, f"for _ in T.where({test}):"], f"{totals.name}.atomic(np.add, {at}, {term})"),
        ),
    )


def reduce_by_hand(b: Builder) -> None:
    """All threads reduce together, in a loop and a branch that they take alike, beside a barrier of the author's."""
    threads, trips, dtype = b.rng.choice([32, 48, 64, 128, 256]), b.rng.randint(1, 3), b.rng.choice(TYPES[:4])
    source, result = (b.tensor((trips, threads), dtype, written, (-1, 2)) for written in (False, True))
    asked = b.tensor((threads,), "int32", written=False, values=(1, 1))
    combine, ufunc = b.rng.choice([("x + y", "sum"), ("T.max(x, y)", "max")])
    total, barrier = b.name("total"), 'T.tvm_storage_sync("shared")'
    reducer = f"T.comm_reducer(lambda x, y: {combine}, [T.{dtype}({-9 if ufunc == 'max' else 0})])"
    reduction = [
        f'{total} = T.decl_buffer((1,), "{dtype}", scope="local")',
        nest(
            [f'with T.attr({reducer}, "reduce_scope", 0):'],
            f"T.tvm_thread_allreduce(T.uint32(1), {source.name}[k, tx], True, {total}[0], tx)",
        ),
        f"{result.name}[k, tx] = {total}[0]",
    ]
    reduction.insert(b.rng.choice([0, 3]), barrier * b.chance(0.8))
    other = nest([], barrier * b.chance(0.3), f"{result.name}[k, tx] = 0")
    arms = [(f"{asked.name}[tx] == 1", nest([], *reduction)), (f"{asked.name}[tx] == 0", other)]
    (test, first), (_, second) = b.rng.sample(arms, 2)
    b.emit(
        nest(
            [f'with T.launch_thread("threadIdx.x", {threads}) as tx:', f"for k in range({trips}):"],
            nest([f"if {test}:"], first),
            nest(["else:"], second),
        ),
        f"{result.name}.data[:] = {source.name}.data.{ufunc}(1, keepdims=True)",
    )


def frame(program: Program, bodies: list[str]) -> str:
    parameters, matches = [], []
    for tensor in program.used_tensors():
        sides = zip(tensor.shape, tensor.dynamic, strict=True)
        extents = [f"{tensor.name}_{dim}" if dynamic else str(side) for dim, (side, dynamic) in enumerate(sides)]
        description = f'({", ".join(extents)},), "{tensor.dtype}"'
        parameters.append(f"{tensor.name}: " + ("T.handle" if any(tensor.dynamic) else f"T.Buffer({description})"))
        matches += [f"{name} = T.{program.size_type}()" for name in extents if not name.isdigit()]
        matches += [f"{tensor.name} = T.match_buffer({tensor.name}, {description})"] * any(tensor.dynamic)
    parameters += [f"{name}: T.int32" for name in program.used_scalars()]
    function = nest([f"def generated({', '.join(parameters)}):"], *matches, *bodies)
    return f"from tvm.script import tir as T\n\n\n@T.prim_func\n{function}"


def draw(seed: int, rng: random.Random) -> Program:
    program = Program(seed, frame, guarded=False)
    b = Builder(program, rng, [rng.choice([1, 3, 4, 7, 8, 12, 16, 17, 24, 32, 33, 48, 64]) for _ in range(3)], 0.3)
    program.size_type = "int64" if b.chance(0.3) else "int32"
    if b.chance(0.2):
        launch_by_hand(b)
    elif b.chance(0.1):
        reduce_by_hand(b)
    count, result = rng.choice([1, 1, 2]), None
    for number in range(1, count + 1):
        stage = Stage(b, result, last=number == count)
        b.emit(stage.source(), stage.model())
        result = stage.result
    return program
