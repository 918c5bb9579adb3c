"""Questions about a buffer, or about the one that a slice or an element lies in."""

import math

import _tilelang_primitives as _primitives


def _is_in(scope):
    return lambda buffer: _primitives.origin(buffer)[0].scope() == scope


is_global, is_local, is_fragment = _is_in("global"), _is_in("local"), _is_in("local.fragment")
is_shared, is_tensor_memory = _is_in("shared.dyn"), _is_in("shared.tmem")


def get_buffer_elems(buffer):
    return math.prod(buffer.shape)
