"""Enough to find a folder from `__file__`."""

from os import path as _path


class Path:
    def __init__(self, *parts):
        self._text = _path.join("", *parts).rstrip("/") or ("/" if parts and _path.isabs(parts[0]) else ".")

    def __fspath__(self):
        return self._text

    __str__ = as_posix = __fspath__

    def joinpath(self, *parts):
        return Path(self, *parts)

    __truediv__ = joinpath

    def resolve(self):
        return Path(_path.abspath(self))

    absolute = resolve

    @property
    def name(self):
        return _path.basename(self)

    @property
    def stem(self):
        return _path.splitext(self.name)[0]

    @property
    def parent(self):
        return Path(_path.dirname(self))

    @property
    def parents(self):
        return [] if self._text in ("/", ".") else [self.parent, *self.parent.parents]
