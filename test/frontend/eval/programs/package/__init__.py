from . import settings  # noqa: F401
from .inner.leaf import area

__all__ = ["area"]
__all__ += ["WIDTH"]

WIDTH = 3
hidden = "not exported"
