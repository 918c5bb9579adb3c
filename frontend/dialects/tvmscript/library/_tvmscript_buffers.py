"""The methods of a buffer."""

import _tvmscript_primitives as _primitives
from tvm.script import tirx as _T


def access_ptr(buffer, access_mask, ptr_type=None, content_lanes=1, offset=0, extent=None):
    return _primitives.pointer(buffer) + offset * _T.dtype(buffer.dtype).lanes


def elem_offset_of(buffer, indices, inner=True):
    if len(indices) != len(buffer.shape):
        _primitives.refuse(f"`{buffer.name}` takes {len(buffer.shape)} indices, not {len(indices)}")
    offset = sum(index * stride for index, stride in zip(indices, buffer.strides, strict=True))
    return offset if inner else offset + buffer.elem_offset


def offset_of(buffer, indices):
    return [elem_offset_of(buffer, indices, inner=False)]


def ptr_to(buffer, indices):
    return access_ptr(buffer, "rw", offset=elem_offset_of(buffer, indices))


def _vector_at(begin, lanes):
    *rows, column = begin if isinstance(begin, (list, tuple)) else [begin]
    return (*rows, _T.Ramp(column, 1, lanes))


def vload(buffer, begin, dtype=None):
    return buffer[_vector_at(begin, _T.dtype(dtype or buffer.dtype).lanes // _T.dtype(buffer.dtype).lanes)]


def vstore(buffer, begin, value):
    buffer[_vector_at(begin, _primitives.count_lanes(value) // _T.dtype(buffer.dtype).lanes)] = value


def _size(shape):
    count = 1
    for extent in shape:
        count = count * extent
    return count


def view(buffer, *shape):
    """Another shape, in which one extent may be -1, or another dtype."""
    if buffer.strides != _T.decl_buffer(buffer.shape, buffer.dtype, buffer.data).strides:
        _primitives.refuse(f"`{buffer.name}` has strides, so it cannot be seen in another shape or type")
    dtype = buffer.dtype
    if len(shape) == 1 and isinstance(shape[0], str):
        dtype = shape[0]
        shape = [*buffer.shape[:-1], buffer.shape[-1] * _T.dtype(buffer.dtype).bytes // _T.dtype(dtype).bytes]
    is_open = [isinstance(extent, int) and extent == -1 for extent in shape]
    known = _size([extent for extent, rest in zip(shape, is_open, strict=True) if not rest])
    shape = [_size(buffer.shape) // known if rest else extent for extent, rest in zip(shape, is_open, strict=True)]
    return _T.decl_buffer(shape, dtype, _primitives.pointer(buffer))


def get_flattened_buffer(buffer):
    return view(buffer, -1)
