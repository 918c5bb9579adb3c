"""Writes requests as a recording (docs/recordings.md): one alone for the compiler, or added to a user's file."""

import ast
import contextlib
import ctypes
import fcntl
import json
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .capture import Json, installed_root
from .definitions import Definition
from .errors import Error
from .places import Place
from .request import Request, definitions_in

_HEAD = {"format": "tirc-recording", "version": 1}
_WIDTH = 120
# Keywords of C and C++ that a kernel could be called in Python, and the endings of an entry's other functions.
_RESERVED = re.compile(
    r"auto|bool|case|char|concept|const|default|delete|do|double|enum|explicit|export|extern|false|float|friend|goto"
    r"|inline|int|long|main|mutable|namespace|new|operator|private|protected|public|register|requires|restrict|short"
    r"|signed|sizeof|static|struct|switch|template|this|throw|true|typedef|union|unsigned|using|virtual|void"
    r"|volatile|xor|compl|bitand|bitor|asm|catch|tirc_.*"
    r"|.*_(dl|ws|workspace_bytes|last_error|preload|packed|signature|set_device)"
)


def c_name(name: str) -> str:
    name = re.sub(r"[^0-9A-Za-z]+", "_", name).strip("_")
    if not name[:1].isalpha() or name.startswith(("tirc_", "cuda")):
        return f"kernel_{name}".rstrip("_")
    is_taken = _RESERVED.fullmatch(name) or hasattr(ctypes.CDLL("libm.so.6"), name)
    return name + "_kernel" if is_taken else name


def _describe(definition: Definition, file: str, is_reread: bool) -> Json:
    place: Json = {"file": file, "line": definition.line}
    if isinstance(definition.node, ast.Lambda):
        place["column"] = definition.node.col_offset + 1
    elif is_reread:
        place["function"] = definition.name
    return place | {"text": definition.text.split("\n")[:-1]}


def of_request(request: Request) -> str:
    """With the text that this process imported, whatever has become of the files since."""
    keys = {each: str(index) for index, each in enumerate(definitions_in(request.entry()))}
    definitions = {key: _describe(each, each.file, is_reread=False) for each, key in keys.items()}
    document = _HEAD | {"kernels": [request.entry()], "definitions": definitions}
    return json.dumps(document, default=lambda leaf: leaf.node() if isinstance(leaf, Place) else keys[leaf])


def _recorded(definition: Definition, folder: Path) -> tuple[str, Json]:
    """Its key and its record. Only a file of the program's own is read again when the recording is compiled."""
    root = installed_root(definition.file)
    is_reread = root is None and os.path.isfile(definition.file) and not isinstance(definition.node, ast.Lambda)
    if not os.path.isfile(definition.file):
        file = "<interactive>"
    else:
        file = os.path.relpath(os.path.realpath(definition.file), os.path.realpath(root or folder))
    key = f"{file}:{definition.name}" + ("" if is_reread else f"@{definition.checksum:08x}")
    return key, _describe(definition, file, is_reread)


def _keys_in(node: Json) -> set[str]:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    own = {node["def"]} if isinstance(node, dict) and "def" in node else set()
    return own.union(*map(_keys_in, children))


def _layout(node: Json, indent: int = 0, taken: int = 0) -> str:
    """JSON with each value on one line if it fits; a function's text has a line for each of its own."""
    line = json.dumps(node, ensure_ascii=False)
    if not isinstance(node, (dict, list)) or not node or indent + taken + len(line) < _WIDTH:
        return line
    if isinstance(node, list):
        parts = [_layout(item, indent + 1) for item in node]
    else:
        parts = [f"{json.dumps(key)}: {_layout(item, indent + 1, len(key) + 4)}" for key, item in node.items()]
    return line[0] + ",".join(f"\n{' ' * (indent + 1)}{part}" for part in parts) + f"\n{' ' * indent}{line[-1]}"


def read(path: Path) -> Json:
    try:
        document = json.loads(path.read_bytes() or b"null") if path.exists() else None
    except ValueError as error:
        raise Error(f"{path} is not a recording: {error}") from None
    if document is None:
        return _HEAD | {"kernels": [], "definitions": {}}
    if not isinstance(document, dict) or any(document.get(key) != value for key, value in _HEAD.items()):
        raise Error(f"{path} is not a recording of version {_HEAD['version']}")
    if not isinstance(document.get("kernels"), list) or not isinstance(document.get("definitions"), dict):
        raise Error(f"{path} is not a recording: it lacks its kernels or their definitions")
    return document


def _merge(document: Json, request: Request, folder: Path) -> None:
    records = {each: _recorded(each, folder) for each in definitions_in(request.entry())}

    def written(leaf: Definition | Place) -> Json:
        return leaf.node(folder) if isinstance(leaf, Place) else records[leaf][0]

    entry = json.loads(json.dumps(request.entry(), default=written))
    known = document["definitions"]
    edited = {key for key, record in records.values() if key in known and known[key]["text"] != record["text"]}
    for old in [each for each in document["kernels"] if edited and _keys_in(each) & edited]:
        # Its values were taken for the old text, which may have needed fewer.
        if _outline(old["value"]) != _outline(entry["value"]):
            logging.getLogger("tirc").warning("`%s` was recorded before its source changed; dropped", old["name"])
            document["kernels"].remove(old)
    known.update(records.values())
    _insert(document, entry, request.name)


def _insert(document: Json, entry: Json, stem: str) -> None:
    """Unless the kernel is there. Its definitions already are."""

    def content(kernel: Json) -> str:
        return json.dumps([kernel["value"], kernel.get("answers")])

    if content(entry) not in map(content, document["kernels"]):
        names, count = {each["name"] for each in document["kernels"]}, 1
        while entry["name"] in names:
            entry["name"] = f"{stem}_{(count := count + 1)}"
        document["kernels"].append(entry)


def _outline(node: Json) -> set[str]:
    """The names that a value's functions and objects were given."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    members = ("closure", "defaults", "names", "attributes") if isinstance(node, dict) else ()
    return {name for member in members if isinstance(node.get(member), dict) for name in node[member]}.union(
        *map(_outline, children)
    )


def add(path: Path, request: Request | None) -> None:
    """With no request, only makes sure that the file is there."""
    with _edited(path) as document:
        if request is not None:
            _merge(document, request, path.resolve().parent)


def merge(path: Path, source: Path) -> None:
    """Adds the kernels of another recording."""
    if not source.is_file():
        raise Error(f"there is no file {source}")

    def moved(file: str) -> str:
        """A recording that was copied away from its program keeps its paths."""
        found = source.resolve().parent / file
        return os.path.relpath(found.resolve(), path.resolve().parent) if found.exists() else file

    def rewritten(node: Json) -> Json:
        if not isinstance(node, dict):
            return list(map(rewritten, node)) if isinstance(node, list) else node
        renamed = {"def": keys.__getitem__, "on disk": moved}
        return {
            name: renamed[name](each) if name in renamed and isinstance(each, str) else rewritten(each)
            for name, each in node.items()
        }

    other = read(source)
    keys = {key: moved(each["file"]) + key.removeprefix(each["file"]) for key, each in other["definitions"].items()}
    with _edited(path) as document:
        for key, record in other["definitions"].items():
            known = document["definitions"].setdefault(keys[key], record | {"file": moved(record["file"])})
            if known["text"] != record["text"]:
                raise Error(f"{path} and {source} have different texts of {key}; record the older one again")
        for entry in other["kernels"]:
            _insert(document, rewritten(entry), re.sub(r"_\d+$", "", entry["name"]))


@contextlib.contextmanager
def _edited(path: Path) -> Iterator[Json]:
    """Other processes may be adding to the same file."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = os.open(path.parent, os.O_RDONLY)  # The file itself is replaced, and so cannot hold a lock.
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        document = read(path)
        before = json.dumps(document)
        yield document
        document["kernels"].sort(key=lambda kernel: kernel["name"])
        document["definitions"] = {key: document["definitions"][key] for key in sorted(_keys_in(document["kernels"]))}
        if json.dumps(document) != before or not path.exists():
            draft = path.with_name(f".{path.name}.new")
            draft.write_text(_layout(document) + "\n", encoding="utf-8")
            os.replace(draft, path)
    finally:
        os.close(lock)
