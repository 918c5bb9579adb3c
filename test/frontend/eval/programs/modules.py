import os
import sys

sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "elsewhere"))

import distant  # noqa: E402
import package.inner.leaf  # noqa: E402
from package import *  # noqa: E402, F403
from package import settings  # noqa: E402
from package.settings import register  # noqa: E402

TILE_BEFORE = settings.TILE
settings.TILE = 32


@register
def plugin():
    pass


def main():
    from package.inner import leaf as renamed

    print(area(), WIDTH, renamed is package.inner.leaf, renamed.__name__, distant.VALUE)  # noqa: F405
    print(TILE_BEFORE, settings.PLUGINS, package.hidden, renamed.circular())
    try:
        print(hidden)  # noqa: F405
    except NameError as error:
        print(error)
