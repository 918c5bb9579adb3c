"""However an editor saved a kernel and its import, the object is the same."""
# RUN: %python %s

import subprocess
import tempfile
import unittest
from pathlib import Path

FILES = {
    "sizes.py": 'TEXT = """one\ntwo"""  # Größe\nWIDTH = 32 + \\\n    len(TEXT)\n',
    "k.py": """import tilelang.language as T
from sizes import WIDTH

@T.prim_func
def fill(Füllung: T.Tensor((WIDTH,), "int32")):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(WIDTH):
            Füllung[i] = i
""",
}
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def compile_saved(save):
    """The object, or the messages."""
    with tempfile.TemporaryDirectory(prefix="my kernels ") as folder:
        for name, text in FILES.items():
            Path(folder, name).write_bytes(save(text))
        result = subprocess.run(
            ["tirc", Path(folder, "k.py"), "--arch=sm_80", "--emit=obj", "-o", "-"], capture_output=True
        )
    return result.stderr.decode(errors="replace") if result.returncode else result.stdout


class SavedSource(unittest.TestCase):
    def test_same_object(self):
        clean = compile_saved(str.encode)
        self.assertTrue(clean.startswith(b"\x7fELF"))
        for name, save in FORMS.items():
            self.assertEqual(compile_saved(save), clean, name)

    def test_coding_line(self):
        self.assertEqual(
            compile_saved(lambda text: f"# -*- coding: utf-8 -*-\n{text}".encode()),
            compile_saved(lambda text: f"\n{text}".encode()),
        )

    def test_another_encoding_is_refused(self):
        self.assertIn("save it as UTF-8", compile_saved(lambda text: text.encode("utf-16")))
        self.assertIn("save it as UTF-8", compile_saved(lambda text: f"# coding: latin-1\n{text}".encode("latin-1")))


unittest.main()
