"""Bulk copies: each rank and swizzle, clipping, multicast and reduction."""

from collections.abc import Iterator, Sequence

import numpy as np
from devices import Array, TensorMap
from kernels import dump_shared, fill_shared, kernel, vector, wait_for

from conformance.case import Case, noise, pick, random_words, zero_words
from conformance.threads import CLUSTER_SYNC

BYTES = 4096
MBARRIER = f"smem + {BYTES}"
COUNTED = "shared::cluster.global.mbarrier::complete_tx::bytes"
FINISH = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"


def tensor(dtype: type, *shape: int) -> Array:
    return pick(range(1, 250), 5, *shape).astype(dtype)


def operand(corner: Sequence[int]) -> str:
    return f"[map, {vector([str(index) for index in reversed(corner)])}]"


def loading(name: str, copy: str, size: int, source: Array, box: TensorMap | None = None, cluster: int = 1) -> Case:
    """Shows what `copy`, of `size` bytes, makes of shared memory."""
    body = f"""@first mbarrier.init.shared.b64 [{MBARRIER}], 1; {fill_shared("old", BYTES)}
    @first mbarrier.arrive.expect_tx.shared.b64 _, [{MBARRIER}], {size}; {CLUSTER_SYNC}
    setp.eq.u64 p0, gid, 0; @p0 {copy}; {wait_for(MBARRIER)} {dump_shared("out", BYTES)} {CLUSTER_SYNC}"""
    words = cluster * BYTES // 4
    buffers = {"in": source, "old": random_words(6, words), "out": zero_words(words)}
    return Case(name, kernel(body, buffers, tensor_map=box, blocks=cluster, cluster=cluster, shared_bytes=BYTES + 8))


def load(source: Array, box: TensorMap, corner: Sequence[int], offset: int = 0, multicast: int = 0) -> Case:
    opcode = f"cp.async.bulk.tensor.{source.ndim}d.{COUNTED}" + (".multicast::cluster" if multicast else "")
    mask = f", {(1 << multicast) - 1}" if multicast else ""
    size = source.itemsize * int(np.prod(-(-np.array(box.box) // np.array(box.steps or [1]))))
    copy = f"{opcode} [smem + {offset}], {operand(corner)}, [{MBARRIER}]{mask}"
    name = f"TMA load of {source.dtype} {box.box} at {corner}, swizzle {box.swizzle}, to {offset}{mask}"
    return loading(name, copy, size, source, box, multicast or 1)


def storing(name: str, copy: str, target: Array, box: TensorMap | None = None) -> Case:
    body = f"{fill_shared('in', BYTES)} @first {copy}; {FINISH}"
    source = pick(range(100), 7, BYTES // target.itemsize).astype(target.dtype)
    return Case(name, kernel(body, {"in": source, "out": target}, tensor_map=box, shared_bytes=BYTES))


def store(target: Array, box: TensorMap, corner: Sequence[int], reduction: str = "") -> Case:
    opcode = f"cp{'.reduce' if reduction else ''}.async.bulk.tensor.{target.ndim}d.global.shared::cta{reduction}"
    name = f"TMA store{reduction} of {target.dtype} {box.box} at {corner}, swizzle {box.swizzle}"
    return storing(name, f"{opcode}.bulk_group {operand(corner)}, [smem]", target, box)


def combining(dtype: type, name: str, swizzle: int) -> Case:
    """A box that the tensor clips, of values of either sign."""
    target = (tensor(np.int32, 12, 128) - 125).astype(dtype)
    columns = max(swizzle, 32) // target.itemsize
    corner = (6, 128 - columns // 2)
    case = store(target, TensorMap("out", (8, columns), swizzle), corner, f".{name}")
    places = np.arange(0, 8 * columns * target.itemsize, target.itemsize)
    box = case.launch.buffers["in"][(places ^ places >> 3 & swizzle - 16) // target.itemsize].reshape(8, columns)
    case.reference = target.copy()
    part = case.reference[corner[0] :, corner[1] :]
    part[...] = {"add": np.add, "min": np.minimum, "max": np.maximum}[name](part, box[: len(part), : columns // 2])
    return case


def cases() -> Iterator[Case]:
    matrix = tensor(np.float16, 40, 128)
    yield loading("bulk load", f"cp.async.bulk.{COUNTED} [smem + 16], [in + 32], 208, [{MBARRIER}]", 208, matrix)
    yield storing("bulk store", "cp.async.bulk.global.shared::cta.bulk_group [out + 16], [smem + 48], 96", matrix)
    reduce = "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [out], [smem], 256"
    yield storing("bulk reduction", reduce, tensor(np.float32, 128))
    for swizzle in (16, 32, 64, 128):
        box = (16, swizzle // 2)
        yield load(matrix, TensorMap("in", box, swizzle), (3, 8))
        yield load(matrix, TensorMap("in", box, swizzle), (-2, -8), offset=384)
        yield store(matrix, TensorMap("out", box, swizzle, shape=(37, 104)), (30, 96))
    yield load(matrix, TensorMap("in", (16, 24), shape=(37, 101)), (30, 88))
    yield load(matrix, TensorMap("in", (8, 16), fill_with_nan=True), (36, 120))
    yield load(tensor(np.float32, 8, 8), TensorMap("in", (4, 4), fill_with_nan=True), (6, 4))
    yield load(matrix, TensorMap("in", (8, 16), steps=(2, 1)), (5, 0))
    yield load(matrix, TensorMap("in", (16, 64), 128), (0, 64), multicast=2)
    near_ties = (random_words(9, 8, 32) & 0xBFFFF001).view(np.float32)
    yield load(near_ties, TensorMap("in", (8, 32), as_tf32=True), (0, 0))
    subnormal = storing("bulk reduction of subnormals", reduce, (random_words(9, 128) & 0x80FFFFFF).view(np.float32))
    subnormal.launch.buffers["in"] = random_words(10, BYTES // 4) & 0x80FFFFFF
    yield subnormal
    for rank in (1, 3, 4, 5):
        block = noise(8, *(3, 4, 3, 5, 48)[-rank:]).astype(np.uint8)
        box_shape, corner = (2, 3, 2, 2, 32)[-rank:], (2, 0, 1, 4, 32)[-rank:]
        yield load(block, TensorMap("in", box_shape), corner)
        yield store(block, TensorMap("out", box_shape), corner)
    for dtype, reduction in ((np.float32, ".add"), (np.float16, ".add"), (np.int32, ".min")):
        yield store(tensor(dtype, 12, 32), TensorMap("out", (8, 16)), (6, 24), reduction)
    for name, swizzle in (("add", 128), ("min", 64), ("max", 16)):
        yield from (combining(dtype, name, swizzle) for dtype in (np.float16, np.int32, np.uint32, np.uint64))
    yield combining(np.float32, "add", 128)
    yield store(matrix, TensorMap("out", (16, 24), shape=(37, 101)), (30, 88))
    for columns, swizzle in ((32, 128), (8, 64)):  # Rows that are narrower than the swizzle.
        yield load(matrix, TensorMap("in", (16, columns), swizzle), (1, 16))
