# what: the file imports TileLang only where its own package says so, checks that package, and asks for versions
# args: -D uses_offset=True
# arch: sm_90a
import importlib.metadata

from packaging.version import Version
from serving import platform

if platform.is_cuda():
    if not platform.has_tilelang():
        raise ImportError("install TileLang")
    import tilelang
    import tilelang.language as T
else:
    tilelang = T = None

IS_RECENT = Version("0.1.7.post2") < Version(importlib.metadata.version("tilelang")) <= Version(tilelang.__version__)


def uses_offset():
    return platform.capability() >= 90


@tilelang.jit
def count():
    if platform.is_emulated():
        raise RuntimeError("this needs a GPU")

    @T.prim_func
    def main(y: T.handle):
        Y = T.match_buffer(y, (32,), T.int32, None, (1,))
        with T.Kernel(1, threads=32):
            for i in T.Parallel(32):
                Y[i] = (2 if IS_RECENT else 1) * i + (5 if uses_offset() else 0)

    return main


def expect(np, rng):
    return {}, {"y": 2 * np.arange(32, dtype=np.int32) + 5}
