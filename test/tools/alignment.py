"""The accesses that tirc widens on its own ask no more alignment of a caller."""
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %linked_simulator

import ctypes
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).parent / "Inputs" / "widened.py"
WIDENED = ["neighbours", "short_rows", "small_blocks"]
TIRC = ["tirc", str(KERNELS), "--arch=sm_90a", "--limit=num_sms=1"]
INVALID_ARGUMENT = 1


def placed(offset: int) -> np.ndarray:
    room = np.zeros(4096, np.uint8)
    start = -room.ctypes.data % 256 + offset
    return room[start : start + 64 * 24 * 2].view(np.float16)


class Alignment(unittest.TestCase):
    library: ctypes.CDLL

    @classmethod
    def setUpClass(cls) -> None:
        entries = [f"--entry={name}" for name in [*WIDENED, "tiles"]]
        subprocess.run([*TIRC, *entries, "--name=k", "-o", "k.o"], check=True)
        subprocess.run(["cc", "-shared", "k.o", *sys.argv[1:], "-Wl,-Bsymbolic", "-o", "k.so"], check=True)
        cls.library = ctypes.CDLL("./k.so")

    def call(self, name: str, x: np.ndarray, y: np.ndarray) -> int:
        return int(getattr(self.library, f"k_{name}")(*(ctypes.c_void_p(each.ctypes.data) for each in (x, y)), None))

    def test_any_element_may_come_first(self) -> None:
        for name in WIDENED:
            for offsets in [(0, 0), (2, 0), (0, 6), (8, 4)]:
                with self.subTest(name=name, offsets=offsets):
                    x, y = map(placed, offsets)
                    x[:] = np.arange(x.size)
                    self.assertEqual(self.call(name, x, y), 0)
                    np.testing.assert_array_equal(y, x + 1)

    def test_a_launcher_gets_the_wide_kernel_alone(self) -> None:
        for name in WIDENED:
            subprocess.run([*TIRC, f"--entry={name}", "-o", "k.ptx"], check=True)
            self.assertEqual(Path("k.ptx").read_text().count(".entry"), 1)
            self.assertNotIn('"alignment": 2', Path("k.json").read_text())

    def test_the_tiles_of_the_source_must_be_aligned(self) -> None:
        self.assertEqual(self.call("tiles", placed(2), placed(0)), INVALID_ARGUMENT)


unittest.main(argv=sys.argv[:1])
