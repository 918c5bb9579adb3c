"""Writes type stubs for `tilelang`, from the names and signatures that the compiler itself has.

Usage: stubs.py FOLDER, with the package `tirc` on the path.
"""

import importlib
import inspect
import keyword
import sys
from pathlib import Path
from typing import Any

import tirc
from tirc import compiler, terms

# Kernels put calls in annotations and their values are the compiler's, so every type is Any.
HEAD = "from typing import Any\n\ndef __getattr__(name: str) -> Any: ...\n"
PACKAGE = """\
from tirc.autotune import autotune as autotune
from tirc.jit import jit as jit
from tirc.kernel import Kernel
from tirc.kernel import compile as compile
from tirc.kernel import par_compile as par_compile
from tirc.language import cdiv as cdiv
from tirc.language import next_power_of_2 as next_power_of_2
from tirc.profiler import TensorSupplyType as TensorSupplyType

from . import language as language
from . import layout as layout
from . import profiler as profiler
from . import testing as testing

JITKernel = Kernel
"""
MARKS = {2: "*", 4: "**"}  # By the kind of parameter.
KEYWORD_ONLY = 3


def survey(module: Any) -> list[tuple[str, Any]]:
    """Runs in the compiler. Gives each name, with its parameters if it is a function."""
    rows = []
    for name in module.__all__:
        value, parameters = getattr(module, name), None
        if type(value).__name__ in ("function", "builtin_function_or_method"):
            found = inspect.signature(value).parameters.values()
            parameters = [(each.name, int(each.kind), each.default is not each.empty) for each in found]
        if "not supported" not in type(value).__name__:
            rows.append((name, parameters))
    return rows


def declare(name: str, parameters: list[tuple[str, int, bool]] | None) -> str:
    if parameters is None or any(keyword.iskeyword(each[0]) for each in parameters):
        return f"{name}: Any\n"
    words: list[str] = []
    for parameter, kind, has_default in parameters:
        if kind == KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        words.append(f"{MARKS.get(kind, '')}{parameter}: Any{' = ...' if has_default else ''}")
    return f"def {name}({', '.join(words)}) -> Any: ...\n"


def main() -> None:
    tirc.install()
    (folder := Path(sys.argv[1])).mkdir()
    # Where TileLang itself is installed too, an editor takes from it whatever these lack.
    (folder / "py.typed").write_text("partial\n")
    (folder / "__init__.pyi").write_text(HEAD.replace("\n\n", f"\n\n{PACKAGE}\n"))
    for name in "profiler", "testing":
        (folder / f"{name}.pyi").write_text(HEAD.replace("\n\n", f"\n\nfrom tirc.{name} import *\n\n"))
    for name in "language", "layout":
        rows = compiler.evaluate(terms.Call(survey, (importlib.import_module(f"tilelang.{name}"),), {}))["value"]
        (folder / f"{name}.pyi").write_text(HEAD + "".join(declare(*row) for row in sorted(rows)))


if __name__ == "__main__":
    main()
