from collections import namedtuple

path = []  # Searched for modules after the -I folders.
maxsize = 2**63 - 1
platform = "linux"
version_info = namedtuple("version_info", "major minor micro releaselevel serial")(3, 12, 0, "final", 0)


def exit(status=None):
    raise SystemExit(status)
