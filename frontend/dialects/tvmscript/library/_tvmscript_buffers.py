"""The methods of a buffer, and its properties `layout` and `sub`."""

from math import prod as _prod

import _tvmscript_primitives as _primitives
from tvm.script import tirx as _T
from tvm.tirx import layout as _layouts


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
    if buffer.placement is not None:
        return _T.address_of(buffer[indices])
    return access_ptr(buffer, "rw", offset=elem_offset_of(buffer, indices))


def _vector_at(begin, lanes):
    *rows, column = begin if isinstance(begin, (list, tuple)) else [begin]
    return (*rows, column if _primitives.count_lanes(column) > 1 else _T.Ramp(column, 1, lanes))


def vload(buffer, begin, dtype=None, predicate=None):
    indices = _vector_at(begin, _T.dtype(dtype or buffer.dtype).lanes // _T.dtype(buffer.dtype).lanes)
    return buffer[indices] if predicate is None else _T.masked_load(buffer, *indices, predicate)


def vstore(buffer, begin, value, predicate=None):
    indices = _vector_at(begin, _primitives.count_lanes(value) // _T.dtype(buffer.dtype).lanes)
    if predicate is None:
        buffer[indices] = value
    else:
        _T.masked_store(buffer, value, *indices, predicate)


def layout(buffer):
    if buffer.placement is not None:
        return buffer.placement
    return _T.TileLayout(_T.S[buffer.shape : buffer.strides] + buffer.elem_offset)


def _derive(buffer, shape, outer_indices):
    """The view whose element `indices` is the buffer's `outer_indices(indices)`, which is linear."""
    outer = layout(buffer)

    def place(indices):
        return outer.offset_of(outer_indices(indices), buffer.shape)

    if buffer.placement is not None:
        return _T.decl_buffer(shape, buffer.dtype, buffer.data, layout=_layouts._Derived(shape, place))
    dims = range(len(shape))
    start = outer_indices([0] * len(shape))
    steps = [outer_indices([int(dim == each) for each in dims]) for dim in dims]
    strides = [
        sum(_primitives.simplify(to - at) * stride for to, at, stride in zip(step, start, buffer.strides, strict=True))
        for step in steps
    ]
    return _T.decl_buffer(shape, buffer.dtype, buffer.data, strides, place([0] * len(shape)))


def _as_type(buffer, dtype):
    old, new = (_T.dtype(each).bits * _T.dtype(each).lanes for each in (buffer.dtype, dtype))
    shape = [*buffer.shape[:-1], buffer.shape[-1] * old // new]
    if buffer.placement is None:
        if not _primitives.are_equal(buffer.strides[-1], 1):
            _primitives.refuse(f"the rows of `{buffer.name}` are not contiguous, so it cannot be seen as another type")
        strides = [*(stride * old // new for stride in buffer.strides[:-1]), 1]
        is_dense = _layouts._all_equal(strides, _layouts._dense_strides(shape))
        return _T.decl_buffer(shape, dtype, _primitives.pointer(buffer), None if is_dense else strides)

    def place(indices):
        *rows, column = indices
        start = buffer.placement.offset_of([*rows, column * new // old], buffer.shape) * old // new
        return start + column % max(old // new, 1)

    return _T.decl_buffer(shape, dtype, buffer.data, layout=_layouts._Derived(shape, place))


_own_layout = layout


def view(buffer, *shape, layout=None):
    """Another shape, in which one extent may be -1, or another dtype."""
    if len(shape) == 1 and isinstance(shape[0], str):
        return _as_type(buffer, shape[0])
    is_open = [isinstance(extent, int) and extent == -1 for extent in shape]
    known = _prod([extent for extent, rest in zip(shape, is_open, strict=True) if not rest])
    shape = [_prod(buffer.shape) // known if rest else extent for extent, rest in zip(shape, is_open, strict=True)]
    return _T.decl_buffer(shape, buffer.dtype, buffer.data, layout=layout or _own_layout(buffer))


def permute(buffer, *dims):
    if sorted(dims) != list(range(len(buffer.shape))):
        _primitives.refuse(f"{dims} is no order of the {len(buffer.shape)} dimensions of `{buffer.name}`")
    shape = [buffer.shape[dim] for dim in dims]
    return _derive(buffer, shape, lambda indices: [indices[dims.index(dim)] for dim in range(len(dims))])


def _groups(side):
    """`a (b c)` gives [[a], [b, c]]."""
    groups = []
    for place, part in enumerate(side.replace(")", "(").split("(")):
        groups += [part.split()] if place % 2 else [[name] for name in part.split()]
    return groups


def rearrange(buffer, pattern, **sizes):
    old, new = (_groups(side) for side in pattern.split("->"))
    names = [name for group in old for name in group]
    sizes |= {name: int(name) for name in names if name.isdigit()}
    for group, extent in zip(old, buffer.shape, strict=True):
        unknown = [name for name in group if name not in sizes]
        if len(unknown) > 1:
            _primitives.refuse(f"give the sizes of all but one of {unknown}")
        sizes |= {name: extent // _prod([sizes.get(each, 1) for each in group]) for name in unknown}
    split = view(buffer, *[sizes[name] for name in names])
    moved = permute(split, *[names.index(name) for group in new for name in group])
    return view(moved, *[_prod([sizes[name] for name in group]) for group in new])


class sub:
    """`A.sub[i, 2:6]` is a view: an index drops its dimension, and a slice narrows it."""

    def __init__(self, buffer):
        self.buffer = buffer

    def __getitem__(self, items):
        buffer, items = self.buffer, _layouts._as_list(items)
        items += [slice(None)] * (len(buffer.shape) - len(items))
        starts, steps, shape = [], {}, []
        for dim, (item, extent) in enumerate(zip(items, buffer.shape, strict=True)):
            is_slice = isinstance(item, slice)
            starts.append(_primitives.snapshot((0 if item.start is None else item.start) if is_slice else item))
            if is_slice:
                steps[dim] = 1 if item.step is None else item.step
                stop = extent if item.stop is None else item.stop
                start = 0 if item.start is None else item.start
                shape.append(_primitives.simplify(_T.ceildiv(stop - start, steps[dim])))

        def outer_indices(indices):
            moves = {dim: index * step for (dim, step), index in zip(steps.items(), indices, strict=True)}
            return [start + moves.get(dim, 0) for dim, start in enumerate(starts)]

        return _derive(buffer, shape, outer_indices)


def get_flattened_buffer(buffer):
    return view(buffer, -1)
