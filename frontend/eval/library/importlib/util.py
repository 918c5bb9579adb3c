from importlib import _absolute
from types import ModuleType, SimpleNamespace

from _native import _import_module


def find_spec(name, package=None):
    """Whether a package that tirc does not have is installed is unknown."""
    module = _import_module(_absolute(name, package), may_raise=False)
    if type(module) is not ModuleType:
        return module.__spec__
    return SimpleNamespace(name=module.__name__, origin=getattr(module, "__file__", None))
