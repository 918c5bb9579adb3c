"""The `tirc` program inside the package, and the command that starts it."""

import functools
import importlib.util
import os
import sys
from pathlib import Path
from typing import NoReturn

PREFIX = Path(__file__).parent
PROGRAM = PREFIX / "bin" / "tirc"


@functools.cache
def _wheels_toolkit() -> Path | None:
    """Where NVIDIA's wheels have put the parts of the CUDA Toolkit. It may be any folder of `sys.path`."""
    package = importlib.util.find_spec("nvidia")
    folders = [Path(each, "cu13") for each in (package and package.submodule_search_locations) or ()]
    parts = "bin/ptxas", "nvvm/libdevice", "lib/libcudart_static.a"
    return next((each for each in folders if all((each / part).exists() for part in parts)), None)


def environment() -> dict[str, str]:
    toolkit = _wheels_toolkit()
    return os.environ | ({"CUDA_HOME": str(toolkit)} if toolkit else {})


def main() -> NoReturn:
    os.execve(PROGRAM, ["tirc", *sys.argv[1:]], environment())
