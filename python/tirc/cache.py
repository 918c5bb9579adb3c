"""The disk cache: a folder of files that are named by their keys, of which the least lately used go first.

Many processes use it at once, with no lock. A file appears whole, by a rename, and ends in a checksum; one that has
gone or is damaged is a miss.
"""

import contextlib
import hashlib
import os
import re
import uuid
import zlib
from pathlib import Path

from .errors import Error

_DEFAULT_MEGABYTES = 2048
_OURS = re.compile(r"[0-9a-f]{64}(\.\w+)?")

is_enabled = True


def folder() -> Path:
    if chosen := os.environ.get("TIRC_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tirc")


def _bound() -> int:
    """In bytes."""
    megabytes = os.environ.get("TIRC_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not re.fullmatch(r"\d+(\.\d*)?", megabytes):
        raise Error(f"TIRC_CACHE_MB must be a number of megabytes, not {megabytes!r}")
    return int(float(megabytes) * 2**20)


def path_of(*key: object) -> Path:
    return folder() / hashlib.sha256(repr(key).encode()).hexdigest()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


def read(path: Path) -> bytes | None:
    if not is_enabled:
        return None
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return stored[:-4] if stored[-4:] == _checksum(stored[:-4]) else None


def write(path: Path, content: bytes) -> None:
    """A cache that cannot be written only costs time."""
    if not is_enabled:
        return
    draft = path.with_suffix("." + uuid.uuid4().hex)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content + _checksum(content))
        os.replace(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
    most_bytes = _bound()
    # Listing a large cache takes longer than a compilation. Keys are random, so this comes once in a 64th of the bound.
    if int(path.name[:8], 16) % (most_bytes // 64 + 1) <= len(content):
        trim(most_bytes)


def trim(most_bytes: int) -> None:
    files = []
    with contextlib.suppress(OSError):
        for entry in os.scandir(folder()):
            with contextlib.suppress(OSError):
                if _OURS.fullmatch(entry.name):
                    files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = sum(size for _, size, _ in files)
    for _, size, path in sorted(files):
        if total <= most_bytes:
            break
        total -= size
        with contextlib.suppress(OSError):
            os.unlink(path)
