"""The entries of a compiled library, found by the signatures that it carries."""

import ctypes
import dataclasses
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _launcher, tensors
from .dtypes import DType
from .errors import Error, LaunchError

_SIGNATURE = re.compile(rb'\{"format":"tirc-signature"[^\0]*')
_SIGNATURE_VERSION = 1


@dataclasses.dataclass(eq=False)
class Parameter:
    """An extent is an int, the name of a size, or a tree as in the launch manifest."""

    name: str
    kind: str
    dtype: DType
    shape: list[Any]
    strides: list[Any]
    is_written: bool = False
    is_returned: bool = False
    is_inferred: bool = False
    is_used: bool = True

    @staticmethod
    def of(record: dict[str, Any]) -> "Parameter":
        is_address = record["kind"] == "scalar" and record["type"] in ("handle", "pointer")
        return Parameter(
            record["name"],
            "address" if is_address else record["kind"],
            DType("handle" if is_address else record["type"]),
            record.get("shape", []),
            record.get("strides", []),
            record.get("written", is_address),
            record.get("returned", False),
            record.get("inferred", False),
            record.get("used", True),
        )

    def is_scalar(self) -> bool:
        return self.kind in ("scalar", "size")

    def is_unsigned(self) -> bool:
        return self.dtype.startswith("uint")

    def is_boolean(self) -> bool:
        return self.dtype == "bool"

    def is_float8(self) -> bool:
        return self.dtype.startswith("float8")

    def is_float4(self) -> bool:
        return self.dtype.is_float4()

    def tilelang_dtype(self) -> DType:
        return self.dtype

    def torch_dtype(self) -> Any:
        return self.dtype.as_torch()


class _Entry(ctypes.Structure):
    """`Entry` of launcher.cpp."""

    _fields_ = [
        *((name, ctypes.c_void_p) for name in ("call", "set_device", "last_error")),
        *((name, ctypes.c_char_p) for name in ("kinds", "architecture")),
        *((name, ctypes.py_object) for name in ("describe", "error_type")),
    ]


_opened: dict[Path, ctypes.PyDLL] = {}


class Entry:
    def __init__(self, path: Path, signature: dict[str, Any]) -> None:
        self._path = path
        self.name: str = signature["name"]
        self.parameters = [Parameter.of(each) for each in signature["parameters"]]
        self.request = json.loads(signature["request"])
        self._records: list[_Entry] = []  # The launcher has only their addresses.

    def open(self) -> "Entry":
        if self._path not in _opened:
            library = ctypes.PyDLL(str(self._path))
            library[self.name + "_set_device"](ctypes.c_void_p(_launcher.gpu()))
            _opened[self._path] = library
        return self

    def bind(self, outputs: list[Parameter], architecture: str) -> Callable[..., None]:
        """The function takes every parameter that is not inferred. `outputs` hold nothing before a call."""

        def kind(parameter: Parameter) -> str:
            if not parameter.is_scalar():
                return "o" if parameter in outputs else "w" if parameter.is_written else "t"
            return "-" if parameter.is_inferred else "r" if "float" in parameter.dtype else "i"

        library = _opened[self.open()._path]
        functions = [library[self.name + ending] for ending in ("_dl_packed", "_set_device", "_last_error")]
        record = _Entry(
            *(ctypes.cast(each, ctypes.c_void_p) for each in functions),
            "".join(map(kind, self.parameters)).encode(),
            architecture.encode(),
            tensors.describe,
            LaunchError,
        )
        self._records.append(record)
        return _launcher.bind(ctypes.addressof(record))


def entries_of(path: Path, image: bytes) -> list[Entry]:
    """Those that were compiled from a recording."""
    signatures = [json.loads(text) for text in _SIGNATURE.findall(image)]
    if any(each["version"] != _SIGNATURE_VERSION for each in signatures):
        raise Error(f"{path} was compiled by a newer tirc")
    return [Entry(path, each) for each in signatures if "request" in each]
