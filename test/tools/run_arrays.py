"""`tirc run`, on arrays that NumPy wrote."""
# RUN: %python %s

import contextlib
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).parent / "Inputs" / "runs.py"
MATRIX = np.arange(12).reshape(4, 3)


class Run(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def tirc(self, words, status=0, **arrays):
        command = ["tirc", "run", KERNELS, "--device=sim", *words.split()]
        for name, array in arrays.items():
            np.save(name, array)
            command += ["--in", f"{name}={name}.npy"]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def copy(self, dtype, words="", status=0, **arrays):
        stderr = self.tirc(f"--entry copy -D dtype='{dtype}' --out B=out.npy {words}", status, **arrays)
        self.assertEqual(Path("out.npy").exists(), status == 0)
        return stderr if status else np.load("out.npy")

    def test_every_version_order_and_endianness(self):
        for version, order, dtype in [(1, "C", "?"), (1, "F", ">f2"), (2, "F", "<i8"), (3, "C", ">u4")]:
            with open("a.npy", "wb") as file:
                np.lib.format.write_array(file, MATRIX.astype(dtype, order=order), (version, 0))
            native = np.dtype(dtype).newbyteorder("=")
            np.testing.assert_array_equal(self.copy(native.name, "--in A=a.npy"), MATRIX.astype(native), strict=True)

    def test_the_simulator_needs_no_machine_code(self):
        values = MATRIX.astype(np.int32)
        np.testing.assert_array_equal(self.copy("int32", "--skip-ptxas", A=values), values)
        self.assertNotRegex(self.tirc("--entry collide --skip-ptxas --warn-races --time-passes"), r"\bptxas\b")
        self.assertIn("--report", self.tirc("--entry collide --skip-ptxas --report", status=2))

    def test_empty_array(self):
        self.assertEqual(self.copy("float32", A=np.zeros((0, 3), np.float32)).shape, (0, 3))

    def test_bfloat16_travels_as_float32(self):
        got = self.copy("bfloat16", A=np.float32([[1, 257, 259]]))
        np.testing.assert_array_equal(got, np.float32([[1, 256, 260]]), strict=True)

    def test_random_values_follow_the_seed(self):
        first, again, other = (self.copy("float32", f"--in m=50 --seed {seed}") for seed in (1, 1, 2))
        np.testing.assert_array_equal(first, again)
        self.assertTrue((first != other).any() and np.abs(first).max() <= 1 and first.std() > 0.4)

    def test_sums_of_sizes_scalars_poison_and_update_in_place(self):
        words = "--entry add_head --in weight=0.5 --out Both=both.npy --out Tail=tail.npy --arch sm_80"
        stderr = self.tirc(words, Both=np.ones(5, np.float32), Head=np.float32([2, 4]))
        self.assertIn("sm_80 code in the simulator", stderr)
        np.testing.assert_array_equal(np.load("both.npy"), [2, 3, 1, 1, 1])
        np.testing.assert_array_equal(np.load("tail.npy"), [np.nan] * 3)

    def test_mistakes_name_the_parameter(self):
        right = MATRIX.astype(np.int32)
        for message, words, arrays in [
            ("parameter 'A' has type int32, but 'A.npy' holds float64", "", {"A": MATRIX / 2}),
            ("parameter 'A' has shape (m = 3, 3), but its array has shape (3, 4)", "", {"A": right.T}),
            ("parameter 'A' has shape (m = 9, 3)", "--in m=9", {"A": right}),
            ("--in names 'X', which is not a parameter; the kernel takes (A, B, m)", "", {"X": right}),
            ("the arrays do not determine 'm'", "", {}),
            ("parameter 'm' is a scalar", "--in m=1.5", {}),
            ("'none.npy' for parameter 'A' does not exist", "--in A=none.npy", {}),
        ]:
            self.assertIn(message, self.copy("int32", words, status=1, **arrays))

    def test_an_output_never_replaces_the_source(self):
        Path("k.py").write_text(KERNELS.read_text())
        words = "run k.py --device=sim --entry copy -D dtype='int8' --in m=1 --out B=k.py"
        done = subprocess.run(["tirc", *words.split()], capture_output=True, text=True)
        self.assertIn("an output would replace the input 'k.py'", done.stderr)
        self.assertEqual((done.returncode, Path("k.py").read_text()), (1, KERNELS.read_text()))

    def test_a_race_is_an_error_or_a_warning(self):
        words, values = "--entry collide --out B=out.npy", np.arange(64, dtype=np.int32)
        self.assertRegex(self.tirc(words, status=1, A=values), r"runs.py:\d+.*error: race")
        self.assertFalse(Path("out.npy").exists())
        self.assertIn("warning: race", self.tirc(words + " --warn-races", A=values))
        self.assertIn(np.load("out.npy")[0], values)


unittest.main()
