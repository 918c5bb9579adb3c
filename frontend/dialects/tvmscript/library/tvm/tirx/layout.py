"""Layouts of memory. Those that spread a tile over threads serve only tile operations, which tirc lacks.

A buffer asks its layout for `as_strides(shape)`, and where that is None for `offset_of(indices, shape)`.
"""

from _tvmscript_primitives import are_equal as _are_equal
from _tvmscript_primitives import refuse as _refuse


def _require_memory(axis):
    if axis != "m":
        _refuse(
            f"a layout over `{axis}` is not supported; tirc compiles none of TVM's tile operations: give each "
            "thread a local buffer of its own elements, or write the kernel in TileLang"
        )


class _Axis:
    def __init__(self, name):
        self.name = name

    def __rmatmul__(self, stride):
        _require_memory(self.name)
        return stride


class _Axes:
    def __getattr__(self, name):
        return _Axis(name)

    def get(self, name):
        return _Axis(name)


Axis = _Axes()
m, laneid, warpid, tid_in_wg, wid_in_wg, tx, TLane, TCol = (
    _Axis(name) for name in "m laneid warpid tid_in_wg wid_in_wg tx TLane TCol".split()
)


class Iter:
    def __init__(self, extent, stride, axis="m"):
        _require_memory(getattr(axis, "name", axis))
        self.extent, self.stride = extent, stride


def _dense_strides(shape):
    strides = [1] * len(shape)
    for dim in range(len(shape) - 1, 0, -1):
        strides[dim - 1] = strides[dim] * shape[dim]
    return strides


def _all_equal(these, those):
    return len(these) == len(those) and all(_are_equal(a, b) for a, b in zip(these, those, strict=True))


def _reshaped(indices, shape, other):
    """The indices in the shape `other` of the element that has these in `shape`."""
    if _all_equal(shape, other):
        return list(indices)
    number = sum(index * stride for index, stride in zip(indices, _dense_strides(shape), strict=True))
    strides = _dense_strides(other)
    return [number // strides[dim] % other[dim] if dim else number // strides[0] for dim in range(len(other))]


def _as_list(items):
    return list(items) if isinstance(items, (tuple, list)) else [items]


class _Spec:
    def __init__(self, shard, offset=0):
        self.shard, self.offset = shard, offset

    def __add__(self, offset):
        return _Spec(self.shard, self.offset + offset)

    __radd__ = __add__


class _Shards:
    def __getitem__(self, key):
        extents = _as_list(key.start if isinstance(key, slice) else key)
        strides = _as_list(key.stop) if isinstance(key, slice) else _dense_strides(extents)
        return _Spec([Iter(extent, stride) for extent, stride in zip(extents, strides, strict=True)])


class _Replicas:
    def __getitem__(self, key):
        _require_memory("replicas")


S, R = _Shards(), _Replicas()


class Layout:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse(f"a layout's `{name}` is not supported; write its result as TileLayout(S[extents:strides])")

    def as_strides(self, shape):
        """The strides, None for dense ones, and the offset."""
        return None

    def apply(self, *coord, shape=None):
        return {"m": self.offset_of(coord, shape or (self._extents() if len(coord) > 1 else [self.size()]))}

    def size(self, axis_name=None):
        extents = self._extents()
        return _dense_strides([1, *extents])[0]


class TileLayout(Layout):
    def __init__(self, spec):
        self.shard, self.offset = spec.shard, {"m": spec.offset}

    @staticmethod
    def from_iters(shard=(), replica=(), offset=None):
        for axis in ["replicas"][: len(replica)] + list(offset or {}):
            _require_memory(getattr(axis, "name", axis))
        return TileLayout(_Spec(list(shard), sum((offset or {}).values())))

    def _extents(self):
        return [each.extent for each in self.shard]

    def span(self, axis_name=None):
        return self.offset["m"] + 1 + sum((each.extent - 1) * each.stride for each in self.shard)

    def as_strides(self, shape):
        strides = [each.stride for each in self.shard]
        if _all_equal(strides, _dense_strides(self._extents())):
            return None, self.offset["m"]
        return (strides, self.offset["m"]) if _all_equal(shape, self._extents()) else None

    def offset_of(self, indices, shape):
        digits = _reshaped(indices, shape, self._extents())
        return sum((digit * each.stride for digit, each in zip(digits, self.shard, strict=True)), self.offset["m"])


class ComposeLayout(Layout):
    """XORs `swizzle_len` bits of the offset with those `atom_len` above them, sparing the lowest `per_element`."""

    def __init__(self, per_element, swizzle_len, atom_len, tile_layout, swizzle_inner=True):
        self.per_element, self.swizzle_len, self.atom_len = per_element, swizzle_len, atom_len
        self.tile_layout, self.swizzle_inner = tile_layout, swizzle_inner

    def _extents(self):
        return self.tile_layout._extents()

    def span(self, axis_name=None):
        period = 1 << self.per_element + self.swizzle_len + (0 if self.swizzle_inner else self.atom_len)
        return (self.tile_layout.span() + period - 1) // period * period

    def offset_of(self, indices, shape):
        offset, run = self.tile_layout.offset_of(indices, shape), 1 << self.per_element
        high, mask = offset // run, (1 << self.swizzle_len) - 1
        flipped = high >> self.atom_len & mask if self.swizzle_inner else (high & mask) << self.atom_len
        return (high ^ flipped) * run + offset % run


class _Derived(Layout):
    """Of a view: `place` takes its indices, in `shape`, and gives the offset."""

    def __init__(self, shape, place):
        self._shape, self._place = shape, place

    def _extents(self):
        return self._shape

    def offset_of(self, indices, shape):
        return self._place(_reshaped(indices, shape, self._shape))
