"""Matrix moves and tensor-core products. Small integers make a product exact, and so show its layout."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from devices import Array
from kernels import dump_shared, fill_shared, kernel, load_row, registers, store_row, vector

from conformance.case import Case, encode, pick, random_words, uniform, zero_words
from conformance.scalar import width

SHARED_BYTES = 32768
SWIZZLE_CODES = {16: 0, 128: 1, 64: 2, 32: 3}


def elements(kind: str, seed: int, words: int, exact: bool = True) -> Array:
    if kind[0] in "su":
        return random_words(seed, words)
    count = words * 32 // width(kind)
    values = pick([-2.0, -1, 0, 1, 2, 3], seed, count) if exact else uniform(seed, count)
    return encode(values, kind).view(np.uint32)


def move_cases() -> Iterator[Case]:
    for count, transpose in product((1, 2, 4), ("", ".trans")):
        names = registers(1, count)
        start = fill_shared("in", 1024) + "mul.lo.u32 r9, lane, 13; and.b32 r9, r9, 63; mad.lo.u32 r9, r9, 16, smem;"
        shape = f"sync.aligned.m8n8.x{count}{transpose}.shared.b16"
        buffers = {"in": random_words(1, 256), "out": zero_words(256)}
        body = f"{start} ldmatrix.{shape} {vector(names)}, [r9]; {store_row('out', names)}"
        yield Case(f"ldmatrix.{shape}", kernel(body, buffers))
        body = f"{start} {load_row('in', names)} stmatrix.{shape} [r9], {vector(names)}; {dump_shared('out', 1024)}"
        yield Case(f"stmatrix.{shape}", kernel(body, buffers))
    body = f"{load_row('in', ['r1'])} movmatrix.sync.aligned.m8n8.trans.b16 r2, r1; {store_row('out', ['r2'])}"
    yield Case("movmatrix", kernel(body, {"in": random_words(1, 32), "out": zero_words(32)}))


def mma(m: int, k: int, total: str, left: str, right: str, modifier: str = "", exact: bool = True) -> Case:
    opcode = f"mma.sync.aligned.m{m}n8k{k}.row.col{modifier}.{total}.{left}.{right}.{total}"
    bits, prefix = (64, "d") if total == "f64" else (32, "r")
    body, buffers, operands = "", {}, []
    for seed, (name, kind, count) in enumerate((("a", left, m * k), ("b", right, 8 * k), ("out", total, 8 * m))):
        words = count * width(kind) // 32
        names = [f"{prefix}{4 * seed + i}" for i in range(words // bits)]
        buffers[name] = elements(kind, seed, words, exact)
        body += load_row(name, names, bits)
        operands.append(vector(names))
    body += f"{opcode} {operands[2]}, {', '.join(operands)}; {store_row('out', names, bits)}"
    if exact:
        return Case(opcode, kernel(body, buffers))
    buffers["out"] = buffers["out"].view(np.float32)
    return Case(f"{opcode} of reals", kernel(body, buffers), 2e-6 if width(left) > 8 else 1e-3)


def sparse_mma(total: str, kind: str, selector: int = 0, form: str = "sp") -> Case:
    """The lanes that the selector leaves out hold other metadata. The reference is from the manual's figures."""
    count, per_group = 32 // width(kind), 1 if kind == "tf32" else 2  # Elements in a register, and kept of a group.
    k, groups = 16 * count, 8 * count // per_group
    kept, right = pick([-2.0, -1, 1, 2, 3], 1, 16, k // 2), pick([-2.0, -1, 0, 1, 2, 3], 2, 8, k)
    codes = [0b0100, 0b1110] if kind == "tf32" else [0b0100, 0b1000, 0b1100, 0b1001, 0b1101, 0b1110]
    metadata = pick(codes + ([0b0001, 0b0111] if form == "sp" and per_group == 2 else []), 3, 8, 4, 8)
    left = np.zeros((16, k))
    for row, group, slot in product(range(16), range(groups), range(per_group)):
        if count == 4:
            code = metadata[row % 8, group // 8 * 2 + row // 8, group % 8]
        else:
            code = metadata[row % 8, 2 * selector + group // 4, row // 8 * 4 + group % 4]
        left[row, (4 * group + (code >> 2 * slot & 3)) * per_group // 2] = kept[row, group * per_group + slot]

    def by_lane(matrix: Array, run: int) -> Array:
        """Four lanes share a row, in runs. Successive registers go down by 8 rows, then along."""
        return matrix.reshape(len(matrix) // 8, 8, -1, 4, run).transpose(1, 3, 2, 0, 4).reshape(32, -1)

    def words(matrix: Array) -> Array:
        values = np.ascontiguousarray(by_lane(matrix, count))
        return (values.astype(np.int8) if kind == "s8" else encode(values, kind)).view(np.uint32)

    result_type = np.int32 if total == "s32" else np.float32
    buffers = {"a": words(kept), "b": words(right), "out": np.ones((32, 4), result_type)}
    buffers["e"] = (metadata << 4 * np.arange(8)).sum(axis=2).astype(np.uint32)
    a, b, c = registers(1, 4), registers(5, 4), registers(9, 4)
    opcode = f"mma.{form}.sync.aligned.m16n8k{k}.row.col.{total}.{kind}.{kind}.{total}"
    body = load_row("a", a) + load_row("b", b) + load_row("out", c) + load_row("e", ["r13"])
    body += f"{opcode} {vector(c)}, {vector(a)}, {vector(b)}, {vector(c)}, r13, {selector}; {store_row('out', c)}"
    reference = by_lane(left @ right.T + 1, 2).astype(result_type)
    return Case(f"{opcode}, selector {selector}", kernel(body, buffers), reference=reference)


def wgmma(
    n: int, types: str, swizzle: int, transposed: tuple[int, int] = (0, 0), a_in: str = "shared", exact: bool = True
) -> Case:
    """Two products, the second a step further along k, negated where the type allows."""
    total, left, _ = types.split(".")
    opcode = f"wgmma.mma_async.sync.aligned.m64n{n}k{256 // width(left)}.{types}"
    accumulators = registers(16, n * width(total) // 64)
    fields = SWIZZLE_CODES[swizzle] << 62 | max(8 * swizzle, 256) // 16 << 32 | 2048 // 16 << 16
    body = fill_shared("in", SHARED_BYTES) + load_row("in", registers(1, 4))
    body += "".join(f"mov.b32 {name}, 0;" for name in accumulators)
    body += f"shr.u32 r5, smem, 4; cvt.u64.u32 d0, r5; or.b64 d0, d0, {fields:#x}; add.u64 d1, d0, 512;"
    body += "wgmma.fence.sync.aligned;"
    for step in (0, 1):
        a = "d0" if a_in == "shared" else vector(registers(1, 4))
        operands = [vector(accumulators), a, "d1", "p0"] + ([] if total == "s32" else [str(1 - 2 * step), "1"])
        if width(left) == 16:
            operands += map(str, transposed if a_in == "shared" else transposed[1:])
        body += f"setp.ne.u32 p0, {step}, 0; {opcode} {', '.join(operands)};"
        body += "".join(f"add.u64 d{i}, d{i}, {2 if swizzle > 32 and not transposed[i] else 64};" for i in (0, 1))
    body += "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" + store_row("out", accumulators)
    out = np.zeros((128, len(accumulators)), np.uint32 if exact else np.float32)
    launch = kernel(
        body, {"in": elements(left, 1, SHARED_BYTES // 4, exact), "out": out}, threads=128, shared_bytes=SHARED_BYTES
    )
    name = f"{opcode}, A in {a_in}, swizzle {swizzle}, transposed {transposed}"
    return Case(name, launch) if exact else Case(f"{name}, of reals", launch, 4e-6 if width(left) > 8 else 4e-3)


def cases() -> Iterator[Case]:
    yield from move_cases()
    for k in (8, 16):
        yield from (mma(16, k, total, kind, kind) for total, kind in (("f32", "f16"), ("f16", "f16"), ("f32", "bf16")))
        yield mma(16, k // 2, "f32", "tf32", "tf32")
        yield mma(16, 2 * k, "s32", "s8", "u8")
        yield mma(16, 4 * k, "s32", "u4", "s4")
        yield mma(16, 2 * k, "f32", "e4m3", "e5m2")
    for form in ("sp", "sp::ordered_metadata"):
        yield from (sparse_mma("f32", kind, selector, form) for kind in ("f16", "bf16", "tf32") for selector in (0, 1))
        yield from (sparse_mma(total, kind, 0, form) for total, kind in (("s32", "s8"), ("f32", "e4m3")))
    yield mma(8, 16, "s32", "s8", "s8", ".satfinite")
    yield mma(8, 4, "f64", "f64", "f64")
    yield mma(16, 8, "f64", "f64", "f64")
    for kind in ("f16", "bf16", "tf32", "e4m3"):
        yield mma(16, 256 // width(kind), "f32", kind, kind, exact=False)
        yield wgmma(32, f"f32.{kind}.{kind}", 128, exact=False)
    for swizzle in SWIZZLE_CODES:
        yield from (wgmma(128, "f32.f16.f16", swizzle, transposed) for transposed in ((0, 0), (1, 0), (0, 1)))
    for types in ("f16.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32", "f32.e4m3.e4m3", "f32.e5m2.e5m2", "s32.s8.u8"):
        yield wgmma(24, types, 64)
        yield wgmma(48, types, 128, a_in="registers")
    yield wgmma(192, "f32.f16.f16", 32, (0, 1), "registers")
    yield wgmma(256, "f32.f16.f16", 64)
