"""Arithmetic, comparisons and conversions, on the edges of each type and on random values."""

import re
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from devices import Array
from kernels import kernel, load_row, store_row

from conformance.case import Case, encode, noise, pick, uniform

COUNT = 1024
FLOATS = ("f16", "bf16", "f32", "f64", "e4m3", "e5m2")
REALS = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 448, 464, 57344, 61440, 65504, 65520, 2**31, -(2**31), 2**63, 3e38]
INTEGERS = [0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255, -1, -2, -128, 2**24 + 1]


def width(kind: str) -> int:
    if kind.endswith("x2"):
        return 2 * width(kind[:-2])
    return 8 if kind in ("e4m3", "e5m2") else 1 if kind == "pred" else int(re.sub(r"\D", "", kind))


def operand_values(kind: str, position: int) -> Array:
    """The first two operands begin with every pair of edges. Then come moderate values, then any bits."""
    if kind.endswith("x2"):
        half = operand_values(kind[:-2], position)
        return np.asarray(half | np.roll(half, 77) << np.uint64(width(kind) // 2))
    top = 1 << width(kind) - 1
    values = noise(position, COUNT) & np.uint64(2 * top - 1)
    if kind == "pred":
        return values
    if kind in FLOATS:
        edges = [*encode(np.array([*REALS, np.inf, -np.inf, np.nan]), kind).tolist(), 1, top + 3]
        values[:800] = encode(uniform(position, 800) * pick([1e-6, 0.01, 1, 4, 300, 1e5], position + 9, 800), kind)
    else:
        edges = [value % (2 * top) for value in [*INTEGERS, top, top - 1]]
    table = np.array(edges, np.uint64)
    count = len(edges)
    pairs = [np.repeat(table, count), np.tile(table, count)]
    values[: count**2] = pairs[position] if position < 2 else pick(table, position, count**2)
    return values


def register(kind: str, index: int) -> str:
    return f"{ {1: 'p', 8: 'h', 16: 'h', 32: 'r', 64: 'd'}[width(kind)] }{index}"


def apply(text: str, result: str, *operands: str, inputs: Array | None = None) -> Case:
    """`text` is an opcode, or instructions in which $0 is the result and $1... are the operands."""
    name = text
    if ";" not in text:
        text += " " + ", ".join(f"${i}" for i in range(len(operands) + 1)) + ";"
    narrow = {1: "setp.ne.u64", 8: "cvt.u16.u64", 16: "cvt.u16.u64", 32: "cvt.u32.u64", 64: "mov.b64"}
    widen = {1: "selp.u64 d0, 1, 0, $0;", 32: "cvt.u64.u32 d0, $0;", 64: ""}
    body = load_row("in", [f"d{9 + i}" for i in range(len(operands))], 64)
    for i, kind in enumerate(operands):
        body += f"{narrow[width(kind)]} ${i + 1}, d{9 + i}{', 0' if kind == 'pred' else ''};"
    body += text + widen.get(width(result), "cvt.u64.u16 d0, $0;") + store_row("out", ["d0"], 64)
    for i, kind in enumerate((result, *operands)):
        body = body.replace(f"${i}", register(kind, i))
    if inputs is None:
        inputs = np.stack([operand_values(kind, i) for i, kind in enumerate(operands)], axis=1)
    return Case(name, kernel(body, {"in": inputs, "out": np.zeros(COUNT, np.uint64)}, threads=128, blocks=COUNT // 128))


def uniformly(opcodes: str, kinds: str, arity: int) -> Iterator[Case]:
    for opcode, kind in product(opcodes.split(), kinds.split()):
        yield apply(f"{opcode}.{kind}", *[kind] * (arity + 1))


def integer_cases() -> Iterator[Case]:
    yield from uniformly("add sub mul.lo mul.hi min max", "s16 u16 s32 u32 s64 u64", 2)
    yield from uniformly("mad.lo mad.hi sad", "s32 u32 u64", 3)
    yield from uniformly("neg abs", "s16 s32 s64", 1)
    yield from uniformly("add.sat sub.sat mul24.lo mul24.hi min.relu max.relu szext.clamp szext.wrap", "s32", 2)
    yield from uniformly("add min max", "s16x2 u16x2", 2)
    yield from uniformly("and or xor", "pred b16 b32 b64", 2)
    yield from uniformly("not brev", "b32 b64", 1)
    yield from uniformly("shf.l.wrap shf.l.clamp shf.r.wrap shf.r.clamp prmt", "b32", 3)
    yield from uniformly("bmsk.wrap bmsk.clamp", "b32", 2)
    yield from uniformly("dp4a.s32 dp4a.u32 dp2a.lo.s32 dp2a.hi.u32", "s32 u32", 3)
    for kind in ("s16", "u16", "s32", "u32", "s64", "u64"):
        bits = width(kind)
        for opcode in ("div", "rem"):  # The result of a division by zero is the machine's own.
            guard = f"setp.eq.{kind} p9, $2, 0; @p9 mov.{kind} $2, 5;"
            yield apply(f"{guard} {opcode}.{kind} $0, $1, $2;", kind, kind, kind)
        yield apply(f"shr.{kind}", kind, kind, "u32")
        if bits < 64:
            yield apply(f"mul.wide.{kind}", f"b{2 * bits}", kind, kind)
            yield apply(f"mad.wide.{kind}", f"b{2 * bits}", kind, kind, f"b{2 * bits}")
        if bits > 16:
            yield apply(f"and.b32 $2, $2, 63; and.b32 $3, $3, 63; bfe.{kind} $0, $1, $2, $3;", kind, kind, "u32", "u32")
            yield from (apply(f"{opcode}.{kind}", "u32", kind) for opcode in ("bfind", "bfind.shiftamt"))
    for kind in ("b32", "b64"):
        yield apply(f"shl.{kind}", kind, kind, "u32")
        yield from (apply(f"{opcode}.{kind}", "u32", kind) for opcode in ("popc", "clz"))
        text = f"and.b32 $3, $3, 63; and.b32 $4, $4, 63; bfi.{kind} $0, $1, $2, $3, $4;"
        yield apply(text, kind, kind, kind, "u32", "u32")
    for mode in ("f4e", "b4e", "rc8", "ecl", "ecr", "rc16"):
        yield apply(f"prmt.b32.{mode}", *["b32"] * 4)
    yield apply("lop3.b32 $0, $1, $2, $3, 0x6a;", *["b32"] * 4)
    yield apply("add.cc.u32 r9, $1, $2; addc.cc.u32 r9, $3, $1; addc.u32 $0, r9, 0;", *["u32"] * 4)
    yield apply("sub.cc.u64 d8, $1, $2; subc.cc.u64 d8, $3, $1; subc.u64 $0, d8, 0;", *["u64"] * 4)
    yield apply("mad.lo.cc.u32 r9, $1, $2, $3; madc.hi.u32 $0, $1, $2, r9;", *["u32"] * 4)
    yield apply("mov.b64 {h8, h9, h10, h11}, $1; mov.b32 $0, {h11, h9};", "b32", "b64")


def float_cases() -> Iterator[Case]:
    for rounding in ("rn", "rz", "rm", "rp"):
        yield from uniformly(f"add.{rounding} mul.{rounding} div.{rounding}", "f32 f64", 2)
        yield from uniformly(f"fma.{rounding}", "f32 f64", 3)
        yield from uniformly(f"sqrt.{rounding} rcp.{rounding}", "f32 f64", 1)
    yield from uniformly("sub.rn min max", "f32 f64 f16 f16x2 bf16 bf16x2", 2)
    yield from uniformly("add.rn mul.rn min.NaN max.NaN", "f16 f16x2 bf16 bf16x2", 2)
    yield from uniformly("fma.rn fma.rn.relu", "f16 f16x2 bf16 bf16x2", 3)
    yield from uniformly("neg abs", "f32 f64 f16 f16x2 bf16 bf16x2", 1)
    yield from uniformly("add.rn.ftz mul.rn.ftz add.rn.sat max.ftz min.ftz.NaN", "f32 f16", 2)
    yield from uniformly("copysign", "f32 f64", 2)
    for test in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
        yield apply(f"testp.{test}.f32", "pred", "f32")


def comparison_cases() -> Iterator[Case]:
    for relation, kind in product(("eq", "lt", "ge"), ("s16", "u16", "s32", "u32", "s64", "u64", "f16", "bf16", "f64")):
        yield apply(f"setp.{relation}.{kind}", "pred", kind, kind)
    for relation in "eq ne lt le gt ge equ neu ltu leu gtu geu num nan".split():
        yield apply(f"setp.{relation}.f32", "pred", "f32", "f32")
    yield apply("setp.lt.and.s32 p9|$0, $1, $2, !$3;", "pred", "s32", "s32", "pred")
    yield apply("setp.gt.f16x2 p9|$0, $1, $2;", "pred", "f16x2", "f16x2")
    for result, kind in (("u32", "f32"), ("f32", "s32"), ("f16x2", "f16x2"), ("u32", "bf16x2")):
        yield apply(f"set.le.{result}.{kind}", result, kind, kind)
    yield apply("selp.b64", "b64", "b64", "b64", "pred")


def conversion_cases() -> Iterator[Case]:
    def convert(modifiers: str, results: str, sources: str, arity: int = 1) -> Iterator[Case]:
        for modifier, result, source in product(modifiers.split(" "), results.split(), sources.split()):
            yield apply(f"cvt{modifier}.{result}.{source}", result, *[source] * arity)

    yield from convert("", "s8 u8 s16 u32 s64", "s8 u16 s32 u64")
    yield from convert(".sat", "s8 u8 u16", "s32 u64")
    yield from convert(".rn .rz .rm .rp", "f16 f32 f64", "s32 s64 u64")
    yield from convert(".rn", "bf16 f16", "s16 u32")
    yield from convert(".rzi", "s8 u8 s16 u16 s32 u32 s64 u64", "f16 f32 f64")
    yield from convert(".rni .rmi .rpi", "s32", "f32 f64 bf16")
    for kind in ("f16", "f32", "f64"):
        yield from convert(".rni .rzi .rmi .rpi", kind, kind)
    yield from convert(".rn .rz .rm .rp", "f16 bf16", "f32 f64")
    yield from convert(".rn .rz .rm .rp", "f32", "f64")
    yield from convert("", "f32 f64", "f16 bf16")
    yield from convert(" .ftz", "f64", "f32")
    yield from convert(".sat .ftz", "f32", "f32")
    yield from convert(".rn", "f16", "bf16")
    yield from convert(".rn", "bf16", "f16")
    yield from convert(".rna .rn .rz", "tf32", "f32")
    yield from convert(".rn .rz .rn.relu .rn.satfinite", "f16x2 bf16x2", "f32", 2)
    yield from convert(".rn.satfinite .rn.satfinite.relu", "e4m3x2 e5m2x2", "f32", 2)
    yield from convert(".rn.satfinite", "e4m3x2 e5m2x2", "f16x2")
    yield from convert(".rn", "f16x2", "e4m3x2 e5m2x2")
    yield apply("cvt.pack.sat.s8.s32.b32", "b32", "s32", "s32", "b32")
    yield apply("cvt.pack.sat.u16.s32", "b32", "s32", "s32")


def approximate_cases() -> Iterator[Case]:
    functions: list[tuple[str, Callable[..., Array], float]] = [
        ("ex2.approx.ftz", np.exp2, 3e-7),
        ("lg2.approx", np.log2, 3e-7),
        ("sin.approx", np.sin, 1e-6),
        ("cos.approx", np.cos, 1e-6),
        ("tanh.approx", np.tanh, 5e-4),
        ("sqrt.approx", np.sqrt, 3e-7),
        ("rsqrt.approx", lambda x: x**-0.5, 3e-7),
        ("rcp.approx.ftz", np.reciprocal, 3e-7),
        ("div.approx", np.divide, 3e-7),
        ("div.full", np.divide, 3e-7),
    ]
    for opcode, function, tolerance in functions:
        arity = 2 if function is np.divide else 1
        inputs = (1.6 + 1.5 * uniform(0, COUNT, arity)).astype(np.float32)
        text = f"{opcode}.f32 r9, {', '.join(['$1', '$2'][:arity])}; cvt.f64.f32 $0, r9;"
        launch = apply(text, "f64", *["f32"] * arity, inputs=encode(inputs, "f32").astype(np.uint64)).launch
        launch.buffers["out"] = np.zeros(COUNT)
        yield Case(f"{opcode}.f32", launch, tolerance, function(*inputs.T.astype(np.float64)))


def cases() -> Iterator[Case]:
    for family in (integer_cases, float_cases, comparison_cases, conversion_cases, approximate_cases):
        yield from family()
