"""Tensors of any framework: how the launcher sees one, and how an output is made beside it."""

import ctypes
import functools
import importlib
import importlib.util
import math
import sys
import types
from typing import Any

from . import _launcher
from .dtypes import DType

_CPU, _CUDA = 1, 2
_LEGACY_STREAM = 1
_OPAQUE_HANDLE = 3
_READ_ONLY = 1
# DLDataTypeCode, of the types that NumPy has only through ml_dtypes, and will not export.
_CODES = {"bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12, "float8_e8m0fnu": 14}

gpus = functools.cache(_launcher.gpus)


class _Tensor(ctypes.Structure):
    """DLTensor."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        *((name, ctypes.c_void_p) for name in ("shape", "strides", "byte_offset")),
    ]


class _Versioned(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = [*((name, ctypes.c_uint64) for name in ("version", "context", "deleter", "flags")), ("tensor", _Tensor)]


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _package_of(value: object) -> str:
    """That of the class which made it a tensor."""
    owners = [each for each in type(value).__mro__ if "__dlpack__" in vars(each)]
    return owners[-1].__module__.partition(".")[0] if owners else ""


def is_tensor(value: object) -> bool:
    return hasattr(type(value), "__dlpack__")


def _export(value: Any, is_written: bool, **options: object) -> tuple[int, object]:
    """The address of a DLTensor, and its owner. Only DLPack 1 can export a tensor that is read-only."""
    try:
        capsule = value.__dlpack__(**options)
        return _capsule_pointer(capsule, b"dltensor"), capsule
    except BufferError as error:
        try:
            capsule = value.__dlpack__(max_version=(1, 0), **options)
        except TypeError:
            raise error from None
    address = _capsule_pointer(capsule, b"dltensor_versioned")
    if is_written and _Versioned.from_address(address).flags & _READ_ONLY:
        raise BufferError("it is read-only")
    return address + _Versioned.tensor.offset, capsule


def describe(value: Any, is_written: bool = False) -> tuple[int, int | None, object]:
    """The address of a DLTensor; its framework's stream, or None if that is unknown; and what owns the DLTensor."""
    if isinstance(value, (int, ctypes.c_void_p)):  # For a `T.ptr`.
        torch = sys.modules.get("torch") if gpus() else None
        device = _CUDA if gpus() else _CPU, torch.cuda.current_device() if torch else 0
        bare = _Tensor(value, *device, code=_OPAQUE_HANDLE, bits=64, lanes=1)
        return ctypes.addressof(bare), torch.cuda.current_stream().cuda_stream if torch else None, bare
    if not is_tensor(value):
        raise TypeError(f"the kernel takes a tensor, not {type(value).__name__}")
    package, stream, code = _package_of(value), None, None
    if package == "torch":
        torch = sys.modules["torch"]
        stream = torch.cuda.current_stream(value.device).cuda_stream if value.is_cuda else None
        code = _CODES.get(str(value.dtype).removeprefix("torch."))
        capsule = torch.utils.dlpack.to_dlpack(value.view(torch.uint8) if code and value.itemsize == 1 else value)
        address = _capsule_pointer(capsule, b"dltensor")
    elif package == "numpy":
        code = _CODES.get(value.dtype.name)
        value = value.view(f"u{value.itemsize}") if code else value
        if is_written and not value.flags.writeable:
            raise BufferError("it is read-only")
        # NumPy 1 cannot export an array that is read-only.
        address, capsule = _export(value if value.flags.writeable else value.copy("K"), is_written)
    elif package == "cupy":
        stream = sys.modules["cupy"].cuda.get_current_stream(value.device.id).ptr
        address, capsule = _export(value, is_written, stream=-1)
    elif value.__dlpack_device__()[0] == _CPU:
        address, capsule = _export(value, is_written)
    else:
        address, capsule = _export(value, is_written, stream=_LEGACY_STREAM)
    if code:
        _Tensor.from_address(address).code = code
    return address, stream, capsule


class _Described:
    """Gives the usual attributes to a tensor that has nothing but DLPack."""

    def __init__(self, value: Any) -> None:
        address, _, _owner = describe(value)
        tensor = _Tensor.from_address(address)
        extents = ctypes.c_int64 * tensor.ndim
        self._value = value
        self.shape = tuple(extents.from_address(tensor.shape)) if tensor.ndim else ()
        self.dtype = types.SimpleNamespace(code=tensor.code, itemsize=(tensor.bits * tensor.lanes + 7) // 8)
        packed = tuple(math.prod(self.shape[axis + 1 :]) for axis in range(tensor.ndim))
        self._strides = tuple(extents.from_address(tensor.strides)) if tensor.strides else packed

    def stride(self) -> tuple[int, ...]:
        return self._strides

    def __dlpack__(self, **options: object) -> object:
        return self._value.__dlpack__(**options)

    def __dlpack_device__(self) -> object:
        return self._value.__dlpack_device__()


def with_shape(tensor: Any) -> Any:
    """The same tensor, with a `shape` and a `dtype`."""
    return tensor if hasattr(tensor, "shape") and hasattr(tensor, "dtype") else _Described(tensor)


def strides_of(tensor: Any) -> tuple[int, ...]:
    """In elements."""
    if hasattr(tensor, "stride"):
        return tuple(tensor.stride())
    if _package_of(tensor) in ("numpy", "cupy"):
        return tuple(stride // tensor.itemsize for stride in tensor.strides)
    return _Described(tensor).stride()


def packing(tensor: Any, dtype: DType) -> int:
    """How many elements of a type narrower than a byte lie in one of the tensor's."""
    return max(tensor.dtype.itemsize * 8 // (dtype.bits * dtype.lanes), 1) if dtype.bits < 8 else 1


_torch_types: dict[str, Any] = {}


def empty(shape: tuple[int, ...], storage: str, like: Any) -> Any:
    """Of the framework and on the device of `like`. If that is no tensor: PyTorch's, or else NumPy's."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(like, torch.Tensor):
        dtype = _torch_types.get(storage) or _torch_types.setdefault(storage, getattr(torch, storage))
        return torch.empty(shape, dtype=dtype, device=like.device)
    package = _package_of(like)
    if not package and (torch or gpus() and importlib.util.find_spec("torch")):
        torch = importlib.import_module("torch")
        return torch.empty(shape, dtype=getattr(torch, storage), device="cuda" if gpus() else "cpu")
    if package == "cupy":
        with like.device:
            return sys.modules["cupy"].empty(shape, storage)
    if package not in ("", "numpy") and hasattr(like, "__array_namespace__"):
        space = like.__array_namespace__()
        return space.empty(shape, dtype=getattr(space, storage), device=like.device)
    if package and like.__dlpack_device__()[0] != _CPU:
        raise TypeError(f"tirc cannot make a tensor like {type(like).__name__}; pass the outputs as arguments")
    numpy = importlib.import_module("numpy")
    if storage in _CODES:
        return numpy.empty(shape, getattr(importlib.import_module("ml_dtypes"), storage))
    return numpy.empty(shape, "uint8" if storage.startswith("float4") else storage)
