"""Runs the `tirc` program on a request, unless the cache has the result."""

import functools
import json
import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import cache, recording, tensors
from .definitions import Definition
from .errors import CompileError, Error
from .library import Entry, entries_of
from .program import PROGRAM, environment
from .request import Request, decode, identity, leaves_in

_MOST_QUESTIONS = 1000
_NOWHERE = "tirc: error: "

log = logging.getLogger("tirc")
gpus = tensors.gpus


def architectures() -> list[str]:
    """Those of the visible GPUs; with none, the one that the simulator stands for."""
    names = [f"sm_{major}{minor}{'a' if major >= 9 else ''}" for major, minor, _ in gpus()]
    return list(dict.fromkeys(names)) or [os.environ.get("TIRC_SIM_ARCH", "sm_90a")]


def _target_flags(architecture: str | None = None) -> list[str]:
    """For one architecture, or else for all of the machine's."""
    is_present = gpus() and architecture in (None, *architectures(), *(each.rstrip("a") for each in architectures()))
    limits = ["--limit", f"num_sms={min(count for _, _, count in gpus())}"] if is_present else []
    return ["--arch", architecture or ",".join(architectures()), *limits]


def _stamp(file: str | Path | None) -> object:
    try:
        status = os.stat(file or "")
    except OSError:
        return None
    return os.path.realpath(file or ""), status.st_size, status.st_mtime_ns


def _toolkits() -> list[object]:
    return [environment().get("CUDA_HOME"), PROGRAM.resolve().parents[1] / "lib/cuda", "/usr/local/cuda"]


@functools.cache
def _tools() -> object:
    """Changes with any program that may have a part in a kernel."""
    files = [*sorted(PROGRAM.parent.glob("tirc*")), PROGRAM.resolve().parents[1] / "lib/libtirc_runtime.a"]
    return [_stamp(each) for each in (*files, shutil.which("ptxas"), *(f"{home}/bin/ptxas" for home in _toolkits()))]


def cache_path(request: Request, purpose: str, headers: Iterable[str] = ()) -> Path:
    """Lines are part of the key, since a library's messages name them."""
    data = [request.value, request.answers]
    leaves = [(each.file, each.line, each.text) if isinstance(each, Definition) else each for each in leaves_in(data)]
    # A relative path in a compile flag starts at the current folder.
    included = [(each, os.getcwd(), _content(each)) for each in headers]
    return cache.path_of(purpose, request.name, identity(data), leaves, included, _target_flags(), _tools())


def _content(file: str) -> bytes | None:
    try:
        return Path(file).read_bytes()
    except OSError:
        return None


def _prerequisites(rule: str) -> list[str]:
    words = re.findall(r"(?:\\.|\S)+", rule.replace("\\\n", " "))
    return [re.sub(r"\\([ \t#:*?[])|\$(\$)", r"\1\2", word) for word in words[1:]]


def _placed(text: str, request: Request) -> str:
    """The compiler knows no line for a call that a factory made outside its kernel. Finds the one that fails so."""
    if text.startswith(_NOWHERE):
        for call in request.live.calls:
            alone = Request.of("value", call)
            alone.live.calls.clear()
            try:
                value_of(alone)
            except CompileError as error:
                return text.replace("tirc", call._place, 1) if str(error) == text else text
    return text


def _run(request: Request, folder: str, *arguments: str) -> str:
    """Starts again each time that the compiler stops to ask about a live object."""
    source = Path(folder, "request.json")
    while len(request.answers) < _MOST_QUESTIONS:
        source.write_text(recording.of_request(request))
        command = [str(PROGRAM), *arguments, str(source), "--color", "never"]
        result = subprocess.run(command, env=environment(), capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode == 0:
            if result.stderr:
                log.warning("%s", result.stderr.rstrip())
            return result.stdout
        if not (question := re.search(r"note: question: (\{.*\})$", result.stderr, re.MULTILINE)):
            text = result.stderr.rstrip() or f"tirc ended with status {result.returncode}"
            raise CompileError.of_text(_placed(text, request), request.live.exceptions)
        request.answer(json.loads(question[1]))
    raise CompileError(
        f"`{request.name}` uses other packages more than {_MOST_QUESTIONS} times while it is built; "
        "compute those values in the factory"
    )


def build(request: Request) -> Entry:
    """Adds to the request the answers that the kernel needs.

    Only compiling shows what else it reads: those answers, and the headers of its CUDA C. So the cache has a list of
    them for each request, and the library's key has their present values.
    """
    manifest = cache_path(request, "manifest")
    answers, headers = json.loads(cache.read(manifest) or b"[[], []]")
    request.replay(answers or request.fixed_answers)
    if image := cache.read(path := cache_path(request, "library", headers)):
        try:
            return entries_of(path, image)[0].open()
        except OSError:  # Another process has just evicted it.
            pass
    with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
        library = Path(folder, "kernel.so")
        _run(request, folder, *_target_flags(), "-MD", "-o", str(library))
        headers = [each for each in _prerequisites(library.with_suffix(".d").read_text()) if folder not in each]
        image = library.read_bytes()
        if request.answers or headers:
            cache.write(manifest, identity([request.answers, headers]).encode())
        if all(map(os.path.exists, headers)):  # A dependency file cannot spell every name.
            cache.write(cache_path(request, "library", headers), image)
        return entries_of(library, image)[0].open()


def write_library(request: Request, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
        _run(request, folder, *_target_flags(), "--emit", "shared", "-o", str(path))


def text_of(request: Request, kind: str, architecture: str | None = None) -> str:
    """The kernel as `ptx` or `tir`, by default for the machine's first architecture."""
    with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
        return _run(request, folder, *_target_flags(architecture or architectures()[0]), "--emit", kind)


def sass_of(request: Request) -> str:
    folders = [*os.get_exec_path(), *(f"{home}/bin" for home in _toolkits())]
    if not (disassembler := shutil.which("nvdisasm", path=os.pathsep.join(folders))):
        raise Error("showing SASS takes NVIDIA's nvdisasm: pip install nvidia-cuda-nvdisasm")
    with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
        _run(request, folder, *_target_flags(architectures()[0]), "-o", cubin := f"{folder}/kernel.cubin")
        return subprocess.check_output([disassembler, "--print-code", cubin], text=True)


_values: dict[Path, bytes] = {}


def evaluate(value: object, architecture: str | None = None) -> dict[str, Any]:
    """Has `type`, which is None for a name that tirc lacks, and `value` if that is plain data."""
    return value_of(Request.of("value", value), architecture)


def value_of(request: Request, architecture: str | None = None) -> dict[str, Any]:
    """Adds to the request the answers that it needs. frontend/recording/load.h lists the members of the result."""
    questions = cache_path(request, f"questions {architecture}") if request.live.by_label else None
    request.replay(json.loads(questions and cache.read(questions) or b"[]"))
    text = _values.get(path := cache_path(request, f"value {architecture}")) or cache.read(path)
    if text is None:
        with tempfile.TemporaryDirectory(prefix="tirc-") as folder:
            text = _run(request, folder, "evaluate", *_target_flags(architecture)).encode()
        cache.write(path := cache_path(request, f"value {architecture}"), text)
        if questions and request.answers:
            cache.write(questions, identity(request.answers).encode())
    _values[path] = text
    result: dict[str, Any] = json.loads(text)
    return result | {name: decode(result[name], request.live) for name in ("value", "annotations") if name in result}
