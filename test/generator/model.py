"""What a generated program means, in NumPy. This file is pasted into each case, so it stands alone.

Every value is a small integer, which each type holds exactly, so results do not depend on rounding or on the order
of a sum. A program that leaves that range, reads what it never wrote or races raises ValueError.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

LARGEST = {"bool": 1, "bfloat16": 256, "int8": 127, "uint8": 255, "float8_e4m3fn": 16, "float8_e5m2": 8}


def require(condition: Any, problem: str) -> None:
    if not (condition if isinstance(condition, bool | np.bool_) else condition.all()):
        raise ValueError(problem)


def exact(value: Any, dtype: str) -> Any:
    """An element that was never written is NaN, and fails too."""
    largest = LARGEST.get(dtype, 2048)
    least = 0 if dtype.startswith(("u", "bool")) else -largest
    values = np.asarray(value)
    require(values.size == 0 or least <= values.min() <= values.max() <= largest, "inexact or undefined")
    return value


@lru_cache(256)  # A program is run again after each step that it gains.
def first_contents(name: str, shape: Any, dtype: str, values: tuple[int, int]) -> Any:
    # A stream of its own keeps a tensor's contents while the shrinker removes others.
    data = np.random.default_rng(list(name.encode())).integers(*values, shape, np.int32, endpoint=True)
    return data.astype("float32" if dtype.startswith(("bfloat", "float8")) else dtype), data.astype(float)


class Buffer:
    """If it is guarded, a read past its ends gives the safe value and a write there is dropped."""

    safe = 0
    offset = 0  # Of a view's first element in its storage.

    def __init__(self, model: "Model", data: Any, dtype: str, guarded: bool) -> None:
        self.model, self.data, self.dtype, self.guarded = model, data, dtype, guarded

    def __getitem__(self, index: Any) -> Any:
        live, places = self.locate(index, writes=False)
        value = np.full(live.shape, self.safe)
        value[live] = exact(self.data.flat[places], self.dtype)
        return value

    def __setitem__(self, index: Any, value: Any) -> None:
        live, places = self.locate(index, writes=True)
        self.data.flat[places] = exact(np.full(live.shape, value)[live], self.dtype)

    def atomic(self, combine: Any, index: Any, value: Any) -> None:
        live, places = self.locate(index, writes=None)
        terms, reach = np.broadcast_to(value, live.shape)[live], np.abs(self.data).reshape(-1)
        exact(terms, self.dtype)
        if combine is np.add:
            combine.at(reach, places, np.abs(terms))
        exact(reach[places], self.dtype)
        whole = np.nan_to_num(self.data).astype(int).reshape(-1)
        combine.at(whole, places, terms.astype(int))
        self.data.flat[places] = whole[places]

    def locate(self, index: Any, writes: bool | None) -> tuple[Any, Any]:
        """The iterations that make an access, and their elements. An atomic neither reads nor writes."""
        model, places, inside = self.model, 0 * self.model.lanes, np.True_
        for at, extent in zip(index if isinstance(index, tuple) else (index,), self.data.shape, strict=True):
            places, inside = places * extent + at, inside & (at >= 0) & (at < extent)
        require(self.guarded or inside | ~model.mask, "out of bounds")
        places = np.asarray(places)
        live = np.full(places.shape, model.mask & inside)
        places = places[live]
        if writes is not None and live.ndim:
            storage = self.data if self.data.base is None else self.data.base
            model.log.append((storage, places + self.offset, model.lanes[live], writes))
        return live, places

    def clip(self, origin: Any, extents: Any) -> tuple[Any, Any]:
        """The part of a region that lies inside, as slices of the buffer and of the region."""
        ours, theirs = [], []
        for at, extent, side in zip(origin, extents, self.data.shape, strict=True):
            first = max(int(at), 0)
            end = max(min(int(at) + extent, side), first)
            require(self.guarded or end - first == extent, "out of bounds")
            ours.append(slice(first, end))
            theirs.append(slice(first - at, end - at))
        return tuple(ours), tuple(theirs)


class Model:
    """Runs the statements of a block one after another, and the iterations of a parallel loop all at once."""

    def __init__(self) -> None:
        self.lanes: Any = np.zeros((), int)
        self.mask: Any = np.True_
        self.log: list[tuple[Any, Any, Any, bool]] = []
        self.inputs: dict[str, Any] = {}

    def tensor(self, name: str, shape: Any, dtype: str, values: tuple[int, int], guarded: bool) -> Buffer:
        self.inputs[name], data = first_contents(name, shape, dtype, values)
        return Buffer(self, data.copy(), dtype, guarded)

    def scalar(self, name: str, value: int) -> int:
        self.inputs[name] = value
        return value

    def buffer(self, data: Any, dtype: str, guarded: bool = False) -> Buffer:
        return Buffer(self, data, dtype, guarded)

    def view(self, buffer: Buffer, offset: int, shape: Any) -> Buffer:
        data = buffer.data.reshape(-1)[offset : offset + np.prod(shape)].reshape(shape)
        view = Buffer(self, data, buffer.dtype, buffer.guarded)
        view.offset = buffer.offset + offset
        return view

    def masked(self, buffer: Buffer) -> Buffer:
        """As a copy sees it."""
        return Buffer(self, buffer.data, buffer.dtype, True)

    def parallel(self, *extents: int) -> Iterator[Any]:
        indices = np.indices([max(extent, 0) for extent in extents])
        self.lanes, self.log = np.arange(indices[0].size).reshape(indices[0].shape), []
        yield indices
        for data, places, lanes, _ in (entry for entry in self.log if entry[3]):
            writer = np.full(data.size, -1)
            writer[places] = lanes
            for _, touched, by, _ in (entry for entry in self.log if entry[0] is data):
                require((writer[touched] == by) | (writer[touched] < 0), "race")
        self.lanes = np.zeros((), int)

    def where(self, condition: Any) -> Iterator[None]:
        outer, self.mask = self.mask, self.mask & condition
        yield
        self.mask = outer

    def read(self, buffer: Buffer, origin: Any, extents: Any) -> Any:
        ours, theirs = buffer.clip(origin, extents)
        value = np.full(extents, float(buffer.safe))
        value[theirs] = exact(buffer.data[ours], buffer.dtype)
        return value.squeeze()

    def write(self, buffer: Buffer, origin: Any, extents: Any, value: Any, combine: Any = None) -> None:
        ours, theirs = buffer.clip(origin, extents)
        new = exact(np.reshape(value, extents)[theirs], buffer.dtype)
        buffer.data[ours] = self.combined(combine, buffer.data[ours], new, buffer.dtype) if combine else new

    def combined(self, combine: Any, a: Any, b: Any, dtype: str) -> Any:
        return exact(combine(np.asarray(exact(a, dtype), int), np.asarray(b, int)), dtype)

    def summable(self, terms: Any, axis: int, dtype: str) -> Any:
        """The terms, if every partial sum along `axis` is exact in any order."""
        exact(np.abs(exact(terms, dtype)).sum(axis), dtype)
        return terms

    def product(self, a: Any, b: Any) -> Any:
        exact(np.abs(a) @ np.abs(b), "float32")
        return a @ b

    def windows(self, images: Any, origin: Any, extents: Any, side: int, stride: int, dilation: int, pad: int) -> Any:
        """Part of the matrix that has a row for each of a convolution's windows."""
        padded, reach = np.pad(images, [(0, 0), (pad, pad), (pad, pad), (0, 0)]), dilation * (side - 1) + 1
        views = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), (1, 2))
        taps = np.moveaxis(views[:, ::stride, ::stride, :, ::dilation, ::dilation], 3, 5)
        return self.read(self.buffer(taps.reshape(-1, taps[0, 0, 0].size), "int32", True), origin, extents)

    # These let an expression be spelled as in the kernel.
    max, min, if_then_else = staticmethod(np.maximum), staticmethod(np.minimum), staticmethod(np.where)
    And, Or = staticmethod(np.logical_and), staticmethod(np.logical_or)

    def ceildiv(self, size: int, side: int) -> int:
        return -(-size // side)

    def Cast(self, dtype: str, value: Any) -> Any:
        return self.cast(value, dtype)

    def cast(self, value: Any, dtype: str) -> Any:
        if dtype == "int32":
            return (value + 2**31) % 2**32 - 2**31
        return value if dtype in ("int64", "float32") else exact(value, dtype)
