"""tirc.mk and pkg-config."""

import os
import shlex
import unittest

from installed import Installed


class Make(Installed):
    def test_example(self):
        self.copy_example("make")
        self.run_command("make", "TIRC_SIMULATOR=1")
        self.assertEqual(self.run_command("build/app"), "3000 of 3000 elements are right\n")
        self.run_command("make", "clean")
        self.run_command("make")
        self.assertIn("no GPU answers", self.run_command("build/app", succeeds=False))

    def test_only_what_changed_is_compiled(self):
        self.copy_example("make")
        self.write("sizes.py", "SMALL, LARGE = 64, 128")
        self.edit("axpy.py", "import tilelang\n", "import tilelang\nfrom sizes import SMALL, LARGE\n")
        self.write("Makefile", "TIRC_KERNELS = small large\nsmall_SOURCE = axpy.py\nlarge_SOURCE = axpy.py\n"
                               "small_FLAGS = -D n=SMALL\nlarge_FLAGS = -D n=128\nTIRC_FLAGS = --arch sm_80\n"
                               "include $(shell pkg-config --variable=makefile tirc)\nall: $(TIRC_HEADERS)\n")

        def compilations():
            return self.run_command("make", "-j4").count("--name")

        self.assertEqual(compilations(), 2)
        self.assertEqual(compilations(), 0)
        self.edit("sizes.py", "64", "96")
        self.assertEqual(compilations(), 2)  # A module runs when it is imported, whatever is used of it.
        self.assertIn("float32[96]", (self.folder / "small.h").read_text())
        (self.folder / "large.h").unlink()
        self.assertEqual(compilations(), 0)  # Its rule is silent.
        self.assertTrue((self.folder / "large.h").exists())
        self.edit("axpy.py", "from sizes import SMALL, LARGE", "SMALL = 32")
        (self.folder / "sizes.py").unlink()
        self.assertEqual(compilations(), 2)

    def test_pkg_config(self):
        self.copy_example("make")
        self.run_command("tirc", "axpy.py", "-Dn=T.dynamic('n')", "-o", "axpy.o")
        cuda = os.environ["CUDA_HOME"]
        for package, expected in (("tirc-simulator", "3000 of 3000"), ("tirc", "no GPU answers")):
            flags = self.run_command("pkg-config", f"--define-variable=cuda={cuda}", "--cflags", "--libs", package)
            self.run_command(os.environ["CC"], "app.c", "axpy.o", f"-I{cuda}/include", *shlex.split(flags))
            self.assertIn(expected, self.run_command("./a.out", succeeds=package != "tirc"))


unittest.main()
