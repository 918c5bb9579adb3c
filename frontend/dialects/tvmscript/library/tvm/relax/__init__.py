"""The builder through which a factory gives Relax a kernel. All else that it builds is unknown."""

from _tvmscript_primitives import hand_over as _hand_over
from tvm import relax_expressions as _unknown


class BlockBuilder:
    def __init__(self, mod=None):
        pass

    @staticmethod
    def current():
        return BlockBuilder()

    def add_func(self, func, func_name):
        _hand_over(func)
        return _unknown.function

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(_unknown, name)
