"""Where this process gets its kernels, and where it notes them: --load and --record."""

import collections
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from . import compiler, recording
from .capture import Json
from .definitions import Definition
from .errors import Error, MissingKernel
from .library import Entry, entries_of
from .request import Request, definitions_in, identity, leaves_in

_recording: Path | None = None
_libraries: list[Path] = []
_loaded: dict[str, list[Entry]] = collections.defaultdict(list)  # By Request.key.
_built: dict[object, Entry] = {}


class _SourceFinder:
    """Python would take the library kernels.so for an extension module, in place of a kernels.py beside it."""

    def __init__(self, library: Path) -> None:
        self._library = library

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        source = self._library.with_suffix(".py")
        if name.rpartition(".")[2] != source.stem or not (spec := PathFinder.find_spec(name, path)):
            return None
        is_shadowed = source.exists() and os.path.realpath(spec.origin or "") == os.path.realpath(self._library)
        return importlib.util.spec_from_file_location(name, source) if is_shadowed else None


def record_to(path: str | os.PathLike[str]) -> None:
    global _recording
    _recording = Path(path).absolute()
    sys.meta_path.insert(0, _SourceFinder(_recording.with_suffix(".so")))
    recording.add(_recording, None)
    os.environ["TIRC_RECORD"] = str(_recording)


def load(path: str | os.PathLike[str]) -> None:
    if (library := Path(path).absolute()) in _libraries:
        return
    try:
        entries = entries_of(library, library.read_bytes())
        for entry in entries:
            _loaded[identity(entry.request["value"])].append(entry.open())
    except OSError as error:
        raise Error(f"cannot load {path}: {error}") from None
    if not entries:
        raise Error(f"{path} was not compiled from a recording")
    kernels: dict[str, str] = {}
    for entry in entries:
        if (first := kernels.setdefault(identity(entry.request), entry.name)) != entry.name:
            raise Error(f"`{first}` and `{entry.name}` of {path} differ only in the place of a file; rename that")
    _libraries.append(library)
    sys.meta_path.insert(0, _SourceFinder(library))
    os.environ["TIRC_LOAD"] = os.pathsep.join(map(str, _libraries))


def is_loading() -> bool:
    return bool(_libraries)


def _values_of(node: Json) -> dict[str, Json]:
    """The plain arguments and closure of a request's first function, for messages."""
    if not isinstance(node, dict):
        return {}
    found = {name: value for member in ("closure", "keywords") for name, value in node.get(member, {}).items()}
    for child in () if isinstance(node.get("def"), Definition) else (node.get("call"), *node.get("arguments", ())):
        found |= _values_of(child)
    plain = {name: value.get("import") if isinstance(value, dict) else value for name, value in found.items()}
    return {name: value for name, value in plain.items() if value is not None and "Definition" not in repr(value)}


def _find_loaded(wanted: Request) -> tuple[Request, Entry]:
    for entry in _loaded.get(wanted.key, ()):
        if (request := wanted.afresh()).replay(entry.request["answers"]):
            return request, entry
    source = next(definitions_in(wanted.value))
    values = ", ".join(f"{name}={value}" for name, value in _values_of(wanted.value).items())
    raise MissingKernel(
        f"{source.file}:{source.line}: the kernel `{wanted.name}`{f' with {values}' if values else ''} is not in "
        f"{' or '.join(map(str, _libraries))}; add it with --record, and compile the recording again"
    )


def find(wanted: Request) -> tuple[Request, Entry]:
    """The kernel, and the request with the answers that it depends on."""
    if _libraries:
        return _find_loaded(wanted)
    key = wanted.key, *leaves_in(wanted.value)
    if key in _built:
        return wanted, _built[key]
    entry = compiler.build(request := wanted.afresh())
    if not request.answers:  # Which may be others the next time.
        _built[key] = entry
    return request, entry


_noted: set[tuple[Path, str]] = set()


def note(request: Request) -> None:
    if _recording is not None and (key := (_recording, identity(request.entry()))) not in _noted:
        recording.add(_recording, request)
        _noted.add(key)
