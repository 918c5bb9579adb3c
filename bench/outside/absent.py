"""Stands in for the packages that a benchmark imports only to compare itself with."""

import dis
import importlib.machinery
import sys
import types
from collections.abc import Iterator


class Anything:
    def __getattr__(self, name: str) -> "Anything":
        if name.startswith("__"):
            raise AttributeError(name)
        return Anything()

    def __call__(self, *arguments: object, **keywords: object) -> "Anything":
        return Anything()

    def __getitem__(self, index: object) -> "Anything":
        return Anything()

    def __iter__(self) -> Iterator["Anything"]:
        """As many as the caller unpacks."""
        frame = sys._getframe(1)
        operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        return iter([Anything() for _ in range(count if dis.opname[operation] == "UNPACK_SEQUENCE" else 0)])

    def __format__(self, specification: str) -> str:
        return "0"


class _Package(types.ModuleType):
    __version__, __file__ = "0", "absent"

    def __getattr__(self, name: str) -> object:
        if name == "chunk_local_cumsum":  # It prepares the gates, whose values decide no time.
            return lambda gates, *arguments, **keywords: gates
        # FlagGems' is used as a class.
        return Anything if name == "LibEntry" else getattr(Anything(), name)


class Absent:
    """An import hook."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        is_absent = name.partition(".")[0] in self._packages
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_absent else None  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return _Package(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        pass
