"""torch's tensors while compiling: the shape and the type of a new one are known, and nothing else is."""

import math

import _tilelang_primitives as primitives
import tilelang.language as T
import torch


def _unknown(name):
    return primitives.unknown(f"torch.Tensor.{name}")


def _converter(name):
    return lambda self: _Tensor(self.shape, getattr(torch, name))


class _Tensor:
    def __init__(self, shape, dtype):
        self.shape, self.dtype, self.ndim = tuple(shape), dtype, len(shape)

    def __getattr__(self, name):
        return _unknown(name)

    def __getitem__(self, index):
        return _unknown("__getitem__")

    def __setitem__(self, index, value):
        pass

    def __iter__(self):
        return iter(_unknown("__iter__"))

    def __bool__(self):
        return bool(_unknown("__bool__"))

    def _arithmetic(self, other):
        if not isinstance(other, (int, float)):
            return _unknown("__add__")
        is_float = isinstance(self.dtype, torch.dtype) and self.dtype.is_floating_point
        return self if is_float else _Tensor(self.shape, _unknown("dtype"))

    def _anything(self, other=None):
        return _unknown("__eq__")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _arithmetic
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __matmul__ = __rmatmul__ = __pow__ = _anything
    __floordiv__ = __mod__ = __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __neg__ = __invert__ = _anything
    half, bfloat16, float, int, long = map(_converter, ("float16", "bfloat16", "float32", "int32", "int64"))

    def _change_shape(self, *arguments, **named):
        self.shape, self.ndim = _unknown("shape"), _unknown("ndim")
        return self

    unsqueeze_ = squeeze_ = t_ = transpose_ = swapaxes_ = swapdims_ = _change_shape
    resize_ = resize_as_ = set_ = as_strided_ = _change_shape

    @property
    def data(self):
        return _unknown("data")

    @data.setter
    def data(self, other):
        self._change_shape().dtype = _unknown("dtype")

    def cuda(self, *device):
        return self

    contiguous = cuda

    def dim(self):
        return self.ndim

    def size(self, dim=None):
        return self.shape if dim is None else self.shape[dim]

    def element_size(self):
        return self.dtype.itemsize

    def numel(self):
        return math.prod(self.shape)


def empty(*shape, size=None, dtype=None, **placement):
    if size is None:
        size = shape[0] if len(shape) == 1 and isinstance(shape[0], (tuple, list)) else shape
    return _Tensor(size, _unknown("dtype") if dtype is None else dtype)


ones = rand = randn = zeros = empty


class Size(tuple):
    def numel(self):
        return math.prod(self)


def tensor(data, dtype=None, **placement):
    is_flat = isinstance(data, (list, tuple)) and all(isinstance(item, (int, float)) for item in data)
    return empty(len(data), dtype=dtype) if is_flat else primitives.unknown("torch.tensor")


class iinfo:
    def __init__(self, type):
        self.dtype, self.bits = type, type.bits
        self.min, self.max = T.min_value(type).value, T.max_value(type).value


class finfo(iinfo):
    def __init__(self, type=torch.float32):
        super().__init__(type)
        exponent_bits = {"float16": 5, "float64": 11, "float8_e4m3fn": 4, "float8_e5m2": 5}.get(type, 8)
        self.eps = 2.0 ** (exponent_bits + 1 - self.bits)
        self.tiny = self.smallest_normal = 2.0 ** (2 - 2 ** (exponent_bits - 1))
