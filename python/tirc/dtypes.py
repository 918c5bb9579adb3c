"""Element types."""

import re
from typing import Any

from .terms import Call, Name

_ALIASES = {
    "short": "int16", "int": "int32", "uint": "uint32", "long": "int64", "half": "float16", "float": "float32",
    "double": "float64", "e4m3_float8": "float8_e4m3", "e5m2_float8": "float8_e5m2",
    "float4_e2m1fn_x2": "float4_e2m1fnx2",
}  # fmt: skip
_PATTERN = re.compile(
    r"(bool|handle|u?int(4|8|16|32|64)|bfloat16|tfloat32|float(16|32|64)"
    r"|float(4|6|8)_e\dm\d[a-z_]*?(b11fnuz)?)(x(?P<lanes>\d+))?"
)
NAMES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float8_e4m3fn float8_e5m2 float16 bfloat16 float32 float64"
).split()
# What holds a type that frameworks lack, or know by another name.
_STORAGE = {
    "float8_e4m3": "float8_e4m3fn", "tfloat32": "float32", "int4": "int8", "uint4": "uint8", "handle": "int64",
    "float4_e2m1fn": "float4_e2m1fn_x2", "float4_e2m1fnx2": "float4_e2m1fn_x2",
}  # fmt: skip


def is_dtype_name(name: str) -> bool:
    return name in _ALIASES or _PATTERN.fullmatch(name) is not None


class DType(str):
    """`T.float16` and the rest. It is made from its name, a Python type, or a dtype of PyTorch or NumPy."""

    spelling: str  # As a plain string.

    def __new__(cls, value: object) -> "DType":
        name = value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")
        if not is_dtype_name(name):
            raise TypeError(f"{value!r} is not a dtype")
        dtype = super().__new__(cls, _ALIASES.get(name, name))
        dtype.spelling = str(dtype)
        return dtype

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return Call(self, arguments, keywords)

    def __repr__(self) -> str:
        return f"T.{self}"

    @property
    def lanes(self) -> int:
        match = _PATTERN.fullmatch(self)
        return int(match["lanes"]) if match and match["lanes"] else 1

    @property
    def bits(self) -> int:
        if self.is_float4_e2m1_unpacked():  # Each has a byte to itself.
            return 8
        digits = re.search(r"\d+", self.removesuffix(f"x{self.lanes}"))
        return int(digits[0]) if digits else 64 if self.startswith("handle") else 8

    @property
    def bytes(self) -> int:
        return (self.bits * self.lanes + 7) // 8

    itemsize = bytes

    @property
    def is_floating_point(self) -> bool:
        return "float" in self

    @property
    def type_code(self) -> int:
        return int(Name(f"tilelang.language.{self.with_lanes(1)}").type_code._as("int"))

    @property
    def storage(self) -> str:
        """The name of the framework's dtype that holds it."""
        return _STORAGE.get(self) or _STORAGE.get(element := self.removesuffix(f"x{self.lanes}"), element)

    def with_lanes(self, lanes: int) -> "DType":
        return DType(self.removesuffix(f"x{self.lanes}") + (f"x{lanes}" if lanes > 1 else ""))

    def as_torch(self) -> Any:
        import torch

        return getattr(torch, self.storage)

    def is_float4(self) -> bool:
        return self.startswith("float4_")

    def is_float4_e2m1_unpacked(self) -> bool:
        return self.startswith("float4_e2m1_unpacked")

    def is_float4_e2m1fn(self) -> bool:
        return self.startswith("float4_e2m1fn")
