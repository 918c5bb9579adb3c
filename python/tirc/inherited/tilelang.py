"""`tirc.install()` puts this folder on the PYTHONPATH of the processes that a program starts, so they use tirc too."""

import importlib
import sys

import tirc

del sys.modules[__name__]
tirc.install()
sys.modules[__name__] = importlib.import_module(__name__)
