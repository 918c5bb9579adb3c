"""Versions of final releases and post-releases, which is what programs compare TileLang's with."""

import functools

from _native import _import_module


class InvalidVersion(ValueError):
    pass


@functools.total_ordering
class Version:
    def __new__(cls, version):
        if type(version) is not str:
            return version  # It is unknown.
        numbers, _, post = version.partition("+")[0].removeprefix("v").partition(".post")
        if not all(part.isdigit() for part in [*numbers.split("."), post or "0"]):
            return _import_module("packaging.prereleases", may_raise=False)
        self = object.__new__(cls)
        self._text, self.base_version, self.post = version, numbers, int(post) if post else None
        self.release = tuple(int(part) for part in numbers.split("."))
        self.major, self.minor, self.micro = (*self.release, 0, 0)[:3]
        return self

    def _key(self):
        release = list(self.release)
        while release and release[-1] == 0:
            release.pop()
        return release, -1 if self.post is None else self.post

    def __eq__(self, other):
        return self._key() == other._key() if type(other) is Version else NotImplemented

    def __lt__(self, other):
        return self._key() < other._key() if type(other) is Version else NotImplemented

    def __str__(self):
        return self._text


parse = Version
