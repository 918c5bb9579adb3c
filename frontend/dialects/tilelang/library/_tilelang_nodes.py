"""TVM's classes of expression, for programs that make one or test for one, and the methods of its objects."""

import math

import _tilelang_primitives as primitives
import tilelang.language as T


class Extent(int):
    """A constant of a buffer's shape, which is an IntImm to TileLang's programs."""

    dtype = T.int32

    @property
    def value(self):
        return int(self)

    def astype(self, dtype):
        return T.cast(self, dtype)


class IntImm:
    def __new__(cls, dtype, value):
        return T.cast(value, dtype)

    def __class_accepts__(value):
        return isinstance(value, Extent) or primitives.node_kind(value) == "IntImm"


class FloatImm:
    def __new__(cls, dtype, value):
        return T.cast(value, dtype)

    def __class_accepts__(value):
        return primitives.node_kind(value) == "FloatImm"


class BufferLoad:
    def __new__(cls, buffer, indices):
        return buffer[tuple(indices)]

    def __class_accepts__(value):
        return primitives.node_kind(value) == "BufferLoad"


class Var:
    """A new one is a dynamic size."""

    def __new__(cls, name, dtype="int32"):
        from tvm.script import tirx

        return tirx.Var(name, dtype)

    def __class_accepts__(value):
        return primitives.node_kind(value) == "Var"


SizeVar = Var


def var(dtype, name=""):
    return Var(name or "size", dtype)


class Range:
    def __init__(self, begin, end=None):
        self.min, self.extent = (0, begin) if end is None else (begin, end - begin)

    @staticmethod
    def from_min_extent(min_value, extent):
        made = Range(extent)
        made.min = min_value
        return made


def ranges_of(region):
    return [Range.from_min_extent(*pair) for pair in zip(primitives.origin(region)[1], region.shape, strict=True)]


def _as_indices(begin):
    return list(begin) if isinstance(begin, (list, tuple)) else [begin]


def _lanes_from(begin, count):
    *outer, last = _as_indices(begin)
    return (*outer, slice(last, last + count) if count > 1 else last)


def vload(buffer, begin, dtype=None):
    dtype = T.dtype(dtype or buffer.dtype)
    if dtype.with_lanes(1) != buffer.dtype.with_lanes(1):
        raise TypeError(f"`{buffer}` holds {buffer.dtype}, not {dtype}")
    return T.cast(buffer[_lanes_from(begin, dtype.lanes // buffer.dtype.lanes)], dtype)


def vstore(buffer, begin, value):
    buffer[_lanes_from(begin, getattr(value, "dtype", buffer.dtype).lanes // buffer.dtype.lanes)] = value


def offset_of(buffer, indices):
    return [sum(index * stride for index, stride in zip(_as_indices(indices), buffer.strides, strict=True))]


def get_flattened_buffer(buffer):
    return T.reshape(buffer, [math.prod(buffer.shape)])


def with_attrs(function, attr_map):
    for key, value in attr_map.items():
        if key != "global_symbol" and not (key.endswith((".noalias", ".is_scheduled")) and value):
            raise NotImplementedError(f'the attribute "{key}" cannot be added to a finished function')
    return function


def with_attr(function, attr_key_or_dict, attr_value=None):
    is_dict = isinstance(attr_key_or_dict, dict)
    return with_attrs(function, attr_key_or_dict if is_dict else {attr_key_or_dict: attr_value})


def script(function, *options, **named):
    return primitives.unknown("the text of a kernel")


get_kernel_source = script
