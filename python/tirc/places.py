"""Absolute paths in a kernel's values, such as those of headers. A recording holds them relative to itself."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

# A whole string, the folder of an -I flag, or the file of an #include.
_PATH = re.compile(r"""((?<=^)/[^\n]+$|(?<=(?<!\S)-I)/\S+|(?<=(?<!\S)-include )/\S+|(?<=#include ")/[^"\n]+)""")


@dataclasses.dataclass(frozen=True)
class Place:
    path: str

    @property
    def name(self) -> str:
        """All that stays the same when a program is installed elsewhere."""
        return Path(self.path).name

    def node(self, folder: Path | None = None) -> dict[str, str]:
        path = self.path if folder is None else os.path.relpath(os.path.realpath(self.path), folder)
        return {"name": self.name, "on disk": path}


def with_places(text: str) -> Any:
    """The node of a string."""
    pieces = _PATH.split(text) if "/" in text else [text]
    if len(pieces) == 1 or pieces[1] == text and not os.path.exists(text):
        return text
    parts = [Place(piece) if index % 2 else piece for index, piece in enumerate(pieces) if piece]
    return parts[0] if len(parts) == 1 else {"join": parts}
