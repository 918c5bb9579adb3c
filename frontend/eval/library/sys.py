from collections import namedtuple

from _native import _find_module

path = []  # Searched for modules after the -I folders.
maxsize = 2**63 - 1
platform = "linux"
version_info = namedtuple("version_info", "major minor micro releaselevel serial")(3, 12, 0, "final", 0)


class _Modules:
    def __getitem__(self, name):
        if name not in self:
            raise KeyError(name)
        return _find_module(name)

    def __contains__(self, name):
        return _find_module(name) is not None

    def get(self, name, default=None):
        return self[name] if name in self else default


modules = _Modules()


def exit(status=None):
    raise SystemExit(status)
