# what: top-level statements change closures, globals and other modules as they do in CPython
# arch: sm_90a
import os

import tilelang.language as T


def make_registry():
    entries = {"scale": 1}
    return entries.__setitem__, lambda key: entries[key]


def remember(item, items=[]):  # noqa: B006
    items.append(item)
    return len(items)


class Plugin:
    count = 0

    def __init_subclass__(cls):
        Plugin.count += 1


class First(Plugin):
    pass


put, get = make_registry()
put("scale", 3)
remember(0)
WIDTH = DEPTH = 1
globals().update({"WIDTH": 4})
vars()["DEPTH"] = 5
os.environ.setdefault("STAGES", "6")


@T.prim_func
def main(B: T.Tensor((6,), T.int32)):
    with T.Kernel(1, threads=32):
        for at, value in enumerate([Plugin.count, remember(1), get("scale"), WIDTH, DEPTH, int(os.environ["STAGES"])]):
            B[at] = value


def expect(np, rng):
    return {}, {"B": np.arange(1, 7, dtype=np.int32)}
