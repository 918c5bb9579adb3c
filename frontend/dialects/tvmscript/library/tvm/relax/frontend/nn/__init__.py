"""Enough of Relax's tensors for a factory to read their shapes. What it computes with them is unknown."""

from tvm import relax_expressions as _unknown
from tvm.script import tirx as _T

from .op import tensor_ir_inplace_op, tensor_ir_op  # noqa: F401

_sizes = {}


def _size(extent):
    if isinstance(extent, str):
        return _sizes.setdefault(extent, _T.dynamic(extent, "int64"))
    return extent


class Tensor:
    def __init__(self, shape, dtype):
        self.shape, self.dtype, self.ndim = [_size(extent) for extent in shape], dtype, len(shape)

    @staticmethod
    def placeholder(shape, dtype, name="tensor"):
        return Tensor(shape, dtype)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(_unknown, name)

    def _combine(self, other):
        return _unknown.result

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _combine
