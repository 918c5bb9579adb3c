from _native import _import_module


def _absolute(name, package):
    level = len(name) - len(name.lstrip("."))
    if level == 0:
        return name
    if not package:
        raise TypeError(f"the 'package' argument is required to perform a relative import for {name!r}")
    base = package.rsplit(".", level - 1)[0]
    return f"{base}.{name[level:]}" if name[level:] else base


def import_module(name, package=None):
    return _import_module(_absolute(name, package))


def invalidate_caches():
    pass
