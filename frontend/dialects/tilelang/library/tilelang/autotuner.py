"""The autotuner's front: it leads to the kernel, and leaves measuring to `tirc tune`."""

import tilelang
from tilelang import autotune

__all__ = ["AutoTuner", "autotune"]


class AutoTuner:
    def __init__(self, kernel, configs):
        self._kernel = kernel
        self._configs = configs
        self._options = {}

    @classmethod
    def from_kernel(cls, kernel, configs):
        return cls(kernel, configs)

    def set_compile_args(self, **options):
        self._options = options
        return self

    def set_profile_args(self, *measuring, **more_measuring):
        return self

    def run(self, *measuring, **more_measuring):
        return autotune(configs=self._configs)(tilelang.jit(self._kernel, **self._options))
