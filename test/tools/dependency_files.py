"""Make follows a dependency file, whatever characters the folder's name has."""
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import os
import subprocess
import unittest
from pathlib import Path

SOURCE = """
import tilelang.language as T
from sizes import WIDTH

@T.prim_func
def clear(A: T.Tensor((WIDTH,), "int32")):
    with T.Kernel(1, threads=32):
        T.clear(A)
"""
IMPORTING = """
import tilelang.language as T

@T.prim_func
def count(A: T.Tensor((1,), "int32")):
    T.annotate_compile_flags(["-Iheaders", "-include", "outer.h"])
    with T.Kernel(1, threads=1):
        A[0] = T.call_extern("int32", "next", A[0])
"""


def is_stale(target):
    Path("Makefile").write_text("%.tir:\n\ttrue\ninclude k.d\n")
    done = subprocess.run(["make", "--question", f"./{target}"], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode == 1


def make_older(path):
    os.utime(path, (path.stat().st_mtime - 60,) * 2)


class DependencyFiles(unittest.TestCase):
    def follow(self, folder, target, *flags):
        folder.mkdir(exist_ok=True)
        (folder / "k.py").write_text(SOURCE)
        (folder / "sizes.py").write_text("WIDTH = 32\n")
        subprocess.run(["tirc", folder / "k.py", "-o", target, "-MD", "-MF", "k.d", *flags], check=True)
        self.assertFalse(is_stale(target))
        make_older(folder / "k.py")
        make_older(target)
        self.assertTrue(is_stale(target))

    def test_inputs(self):
        for name in ["os=linux", "a;b", "a|b", "50%", "a[0]", "a*b?", "a (b) = c"]:
            with self.subTest(name):
                self.follow(Path(name), Path("k.tir"))

    def test_outputs_and_removed_imports(self):
        for folder in map(Path, ["cc=gcc", "c;d", "c|d", "60%", "c[0]", "c*d?", "c (d) = e"]):
            with self.subTest(folder):
                self.follow(folder, folder / "k.tir", "-MP")
                (folder / "sizes.py").unlink()
                self.assertTrue(is_stale(folder / "k.tir"))

    def test_headers_of_cuda_source(self):
        Path("headers").mkdir()
        Path("headers/inner.h").write_text("#define STEP 1\n")
        Path("outer.h").write_text('#include "inner.h"\n__device__ int next(int x) { return x + STEP; }\n')
        Path("k.py").write_text(IMPORTING)
        subprocess.run(["tirc", "k.py", "-o", "k.ptx", "-MD"], check=True)
        self.assertEqual(sorted(Path(each).name for each in Path("k.d").read_text().split()[1:] if each != "\\"),
                         ["inner.h", "k.py", "outer.h"])


unittest.main()
