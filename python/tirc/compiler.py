"""Runs the `tirc` program on a request, unless the cache has the result."""

import functools
import importlib.util
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from . import _launcher, cache, recording
from .errors import CompileError
from .library import Entry, entries_of
from .request import Request, decode, definitions_in, identity

PREFIX = Path(__file__).parent
_PROGRAM = PREFIX / "bin" / "tirc"
_MOST_QUESTIONS = 1000

log = logging.getLogger("tirc")


@functools.cache
def wheels_toolkit() -> Path | None:
    """Where NVIDIA's wheels have put the parts of the CUDA Toolkit."""
    package = importlib.util.find_spec("nvidia")
    folders = [Path(each, "cu13") for each in (package and package.submodule_search_locations) or ()]
    return next((each for each in folders if (each / "bin" / "ptxas").exists()), None)


def _environment() -> dict[str, str]:
    toolkit = wheels_toolkit()
    return os.environ | ({"CUDA_HOME": str(toolkit)} if toolkit else {})


def main() -> NoReturn:
    """The `tirc` command."""
    os.execve(_PROGRAM, ["tirc", *sys.argv[1:]], _environment())


gpus = functools.cache(_launcher.gpus)


def architectures() -> list[str]:
    """Those of the visible GPUs; with none, the one that the simulator stands for."""
    names = [f"sm_{major}{minor}{'a' if major >= 9 else ''}" for major, minor, _ in gpus()]
    return list(dict.fromkeys(names)) or [os.environ.get("TIRC_SIM_ARCH", "sm_90a")]


def _target_flags() -> list[str]:
    limits = ["--limit", f"num_sms={min(count for _, _, count in gpus())}"] if gpus() else []
    return ["--arch", ",".join(architectures()), *limits]


def _stamp(file: str | Path | None) -> object:
    try:
        status = os.stat(file or "")
    except OSError:
        return None
    return os.path.realpath(file or ""), status.st_size, status.st_mtime_ns


@functools.cache
def _tools() -> object:
    """Changes with any program that may have a part in a kernel."""
    homes = [_environment().get("CUDA_HOME"), _PROGRAM.resolve().parents[1] / "lib/cuda", "/usr/local/cuda"]
    files = [*sorted(_PROGRAM.parent.glob("tirc*")), _PROGRAM.resolve().parents[1] / "lib/libtirc_runtime.a"]
    return [_stamp(each) for each in (*files, shutil.which("ptxas"), *(f"{home}/bin/ptxas" for home in homes))]


def _included_files(text: str, folder: str = "/") -> dict[str, bytes]:
    """The user's headers that imported CUDA C names, and theirs in turn."""
    found: dict[str, bytes] = {}
    pending = [(text, folder)]
    while pending:
        text, folder = pending.pop()
        for name in re.findall(r"""#\s*include\s*\\*["<]([^">\\]+)""", text):
            path = os.path.normpath(os.path.join(folder, name))
            if path not in found and os.path.isfile(path):
                found[path] = Path(path).read_bytes()
                pending.append((found[path].decode(errors="replace"), os.path.dirname(path)))
    return found


def cache_path(request: Request, purpose: str) -> Path:
    """Lines are part of the key, since a library's messages name them."""
    data = [request.value, request.answers]
    sources = [(each.file, each.line, each.text) for each in definitions_in(data)]
    headers = _included_files(identity(data) + "".join(text for _, _, text in sources))
    return cache.path_of(purpose, request.name, identity(data), sources, headers, _target_flags(), _tools())


def _run(request: Request, folder: str, *arguments: str) -> str:
    """Starts again each time that the compiler stops to ask about a live object."""
    source = Path(folder, "request.json")
    while len(request.answers) < _MOST_QUESTIONS:
        source.write_text(recording.of_request(request))
        command = [str(_PROGRAM), *arguments, str(source), "--color", "never"]
        result = subprocess.run(command, env=_environment(), capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode == 0:
            if result.stderr:
                log.warning("%s", result.stderr.rstrip())
            return result.stdout
        if not (question := re.search(r"note: question: (\{.*\})$", result.stderr, re.MULTILINE)):
            raise CompileError.of_text(result.stderr.rstrip() or f"tirc ended with status {result.returncode}")
        request.answer(json.loads(question[1]))
    raise CompileError(
        f"`{request.name}` uses other packages more than {_MOST_QUESTIONS} times while it is built; "
        "compute those values in the factory"
    )


def build(request: Request) -> Entry:
    """Adds to the request the answers that the kernel needs."""
    questions = cache_path(request, "answers")
    request.replay(json.loads(cache.read(questions) or b"[]"))
    if image := cache.read(path := cache_path(request, "library")):
        try:
            return entries_of(path, image)[0].open()
        except OSError:  # Another process has just evicted it.
            pass
    with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
        _run(request, folder, *_target_flags(), "-o", str(library := Path(folder, "kernel.so")))
        image = library.read_bytes()
        cache.write(cache_path(request, "library"), image)
        if request.answers:
            cache.write(questions, identity(request.answers).encode())
        return entries_of(library, image)[0].open()


def text_of(request: Request, kind: str) -> str:
    """The kernel as `ptx` or `tir`, for the first architecture."""
    with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
        flags = ["--arch", architectures()[0], *_target_flags()[2:], "--emit", kind]
        return _run(request, folder, *flags)


_values: dict[Path, bytes] = {}


def evaluate(value: object) -> dict[str, Any]:
    """Has `type`, which is None for a name that tirc lacks, and `value` if that is plain data."""
    request = Request.of("value", value)
    path = cache_path(request, "value")
    text = _values.get(path) or cache.read(path)
    if text is None:
        with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
            text = _run(request, folder, "evaluate", *_target_flags()).encode()
        if not request.answers:
            cache.write(path, text)
    if not request.answers:
        _values[path] = text
    result: dict[str, Any] = json.loads(text)
    return result | ({"value": decode(result["value"], request.live)} if "value" in result else {})
