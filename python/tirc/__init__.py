"""Runs TileLang programs on the tirc compiler. docs/python-package.md is the manual."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from .errors import ArgumentError, CompileError, Error, LaunchError, MissingKernel

__all__ = ["ArgumentError", "CompileError", "Error", "LaunchError", "MissingKernel", "cmake_prefix_path", "install"]

StrPath = str | os.PathLike[str]

#: For CMAKE_PREFIX_PATH, so that `find_package(tirc)` finds this package's compiler.
cmake_prefix_path = str(Path(__file__).parent)


def install(*, record: StrPath | None = None, load: StrPath | Iterable[StrPath] | None = None) -> None:
    """Makes `import tilelang` give tirc's stand-in, here and in the Python processes that this one starts.

    `record` names a recording, to which each kernel is added. `load` names libraries that were compiled from
    recordings; then nothing is compiled. They default to TIRC_RECORD and TIRC_LOAD of the environment.
    """
    from . import session, stand_in

    stand_in.install()
    if record := record or os.environ.get("TIRC_RECORD"):
        session.record_to(record)
    load = load or [each for each in os.environ.get("TIRC_LOAD", "").split(os.pathsep) if each]
    for library in [load] if isinstance(load, (str, os.PathLike)) else load:
        session.load(library)
    inherited = str(Path(__file__).with_name("inherited"))
    paths = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each and each != inherited]
    os.environ["PYTHONPATH"] = os.pathsep.join([inherited, *paths])
    # multiprocessing gives its children this process's sys.path, in place of their own.
    if inherited not in sys.path:
        sys.path.insert(1, inherited)
