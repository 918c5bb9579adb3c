"""bench/against_tilelang.py, on CPU tensors, against a mock of TileLang whose kernels always double."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

if importlib.util.find_spec("torch") is None:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

SCRIPT = Path(__file__).resolve().parents[2] / "bench/against_tilelang.py"
FILES = {
    "tilelang/__init__.py": "from .jit.kernel import JITKernel as compile\n",
    "tilelang/language.py": """
import types
Tensor = lambda *_: None
prim_func = lambda function: types.SimpleNamespace(script=lambda: repr(function.__closure__))
""",
    "tilelang/jit/kernel.py": """
import types
class JITKernel:
    def __init__(self, func):
        self.prim_func = func
        self._set_adapter(types.SimpleNamespace(func=lambda x: x.mul_(2) is None or None))
    def _set_adapter(self, adapter):
        self.adapter = adapter
    def __call__(self, x):
        return self.adapter.func(x)
""",
    "app.py": """
import tilelang, tilelang.language as T, torch
def make(factor):
    @T.prim_func
    def scale(X: T.Tensor((32,), "float32")):
        with T.Kernel(1, threads=32):
            X[T.get_thread_binding()] *= factor
    return tilelang.compile(scale)
kernels = make(2), make(3)
for kernel in kernels * 2:
    x = torch.rand(32) + 1
    kernel(x)
    assert 2 <= x.min() and x.max() <= 6, "timing changed the program's tensor"
""",
}


class Comparison(unittest.TestCase):
    def test_each_kernel_is_compared_once_on_the_same_arguments(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        done = subprocess.run([sys.executable, SCRIPT, "--json", "rows.json", "app.py"], cwd=folder, text=True,
                              capture_output=True, env=os.environ | {"TIRC_CACHE_DIR": str(folder / "cache")})
        self.assertRegex(done.stdout, r"2 of 2 ran under both: .* 1 with different results\n$", done.stderr)
        self.assertEqual(done.returncode, 1)
        rows = json.loads((folder / "rows.json").read_text())
        self.assertEqual([round(each["difference"], 3) for each in rows], [0, 0.5])


unittest.main()
