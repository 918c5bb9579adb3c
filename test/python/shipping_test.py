"""Recordings: written by several processes, moved, compiled, and loaded."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tirc.program import PROGRAM

PROGRAM_TEXT = """
import os, sys
import numpy as np
import tilelang
import tilelang.language as T

HERE = os.path.dirname(os.path.abspath(__file__))

@tilelang.jit(out_idx=1, compile_flags=["-I" + HERE + "/include"])
def shift(amount):
    @T.prim_func
    def main(A: T.Tensor((2,), "int32"), B: T.Tensor((2,), "int32")):
        with T.Kernel(1, threads=32):
            T.import_source('#include "twice.h"')
            for i in T.Parallel(2):
                B[i] = T.call_extern("int32", "twice", A[i]) + amount
    return main

print(shift(int(sys.argv[1]))(np.int32([1, 2])))
"""


class Shipping(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """Two processes record at once; then the project moves."""
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        os.environ["TIRC_CACHE_DIR"] = str(cls.home / "cache")
        (first := cls.home / "first").mkdir()
        (first / "include").mkdir()
        (first / "include/twice.h").write_text("__device__ int twice(int x) { return 2 * x; }\n")
        (first / "app.py").write_text(PROGRAM_TEXT)
        command = [sys.executable, "-m", "tirc", "--record", "kernels.json", "app.py"]
        running = [subprocess.Popen([*command, each], cwd=first, stdout=subprocess.DEVNULL) for each in ("10", "20")]
        assert [each.wait() for each in running] == [0, 0]
        cls.project = first.rename(cls.home / "moved")
        command = [PROGRAM, "kernels.json", "--arch", "sm_90a", "-MD", "-o", "kernels.so"]
        subprocess.run(command, cwd=cls.project, check=True)

    def python(self, *words, folder=None):
        command = [sys.executable, "-m", "tirc", *words]
        done = subprocess.run(command, cwd=folder or self.project, text=True, capture_output=True)
        return done.stdout + done.stderr

    def test_the_recording_has_both_kernels_and_no_path_of_this_machine(self):
        text = (self.project / "kernels.json").read_text()
        self.assertEqual([each["name"] for each in json.loads(text)["kernels"]], ["shift", "shift_2"])
        self.assertNotIn(str(self.home), text)

    def test_one_header_and_a_dependency_file(self):
        self.assertRegex((self.project / "kernels.h").read_text(), r"(?s)int shift\(.*int shift_2\(")
        self.assertRegex((self.project / "kernels.d").read_text(), r"(?s)kernels\.json.*app\.py.*include/twice\.h")

    def test_a_loaded_library_serves_what_was_recorded_and_nothing_else(self):
        self.assertEqual(self.python("--load", "kernels.so", "app.py", "20"), "[22 24]\n")
        self.assertRegex(self.python("--load", "kernels.so", "app.py", "30"),
                         r"MissingKernel: .*app\.py:\d+: the kernel `shift` with amount=30 is not in .*kernels\.so")

    def test_an_edited_kernel_is_missing_until_the_recording_is_compiled_again(self):
        copy = shutil.copytree(self.project, self.home / "edited")
        (copy / "app.py").write_text(PROGRAM_TEXT.replace("+ amount", "- amount"))
        self.assertIn("MissingKernel", self.python("--load", "kernels.so", "app.py", "10", folder=copy))
        subprocess.run([PROGRAM, "kernels.json", "--arch", "sm_90a", "-o", "kernels.so"], cwd=copy, check=True)
        self.assertEqual(self.python("--load", "kernels.so", "app.py", "10", folder=copy), "[-8 -6]\n")

    def test_a_child_process_inherits_the_stand_in_and_the_library(self):
        code = "import subprocess, sys; subprocess.run([sys.executable, 'app.py', sys.argv[1]])"
        self.assertEqual(self.python("--load", "kernels.so", "-c", code, "10"), "[12 14]\n")
        self.assertIn("MissingKernel", self.python("--load", "kernels.so", "-c", code, "11"))

    def test_the_library_does_not_hide_a_module_of_its_name(self):
        (self.project / "kernels.py").write_text("print('the module')")
        for flag in "--load=kernels.so", "--record=kernels.json":
            self.assertEqual(self.python(flag, "-c", "import kernels"), "the module\n")

    def test_a_recording_from_another_folder_merges(self):
        copy = shutil.copytree(self.project, self.home / "merged")
        for amount in "20", "30":
            self.python("--record", "shard/more.json", "app.py", amount, folder=copy)
        self.assertEqual(self.python("--merge", "kernels.json", "shard/more.json", folder=copy), "")
        self.assertEqual(len(json.loads((copy / "kernels.json").read_text())["kernels"]), 3)
        subprocess.run([PROGRAM, "kernels.json", "--arch", "sm_90a", "-o", "kernels.so"], cwd=copy, check=True)
        self.assertEqual(self.python("--load", "kernels.so", "app.py", "30", folder=copy), "[32 34]\n")
        (copy / "old.json").write_text((copy / "kernels.json").read_text().replace("+ amount", "- amount"))
        self.assertIn("different texts", self.python("--merge", "kernels.json", "old.json", folder=copy))

    def test_files_of_other_kinds_are_refused(self):
        (self.project / "other.json").write_text('{"format": "tirc-recording", "version": 2}')
        self.assertIn("is not a recording of version 1", self.python("--record", "other.json", "-c", "pass"))
        self.assertIn("was not compiled from a recording", self.python("--load", "app.py", "-c", "pass"))


unittest.main()
