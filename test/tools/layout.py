"""`tirc layout` draws what the PTX manual says of mma.sync's accumulator and of a 128-byte swizzle."""
# RUN: %python %s

import re
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

GEMM = Path(__file__).parents[2] / "examples/gemm/gemm.py"
COMMAND = ["tirc", "layout", GEMM, "-DM=64", "-DN=64", "-DK=64", "-Dblock_m=16", "-Dblock_n=16", "-Dthreads=32",
           "--arch=sm_80", "--buffer"]


def cells(buffer):
    picture = ElementTree.fromstring(subprocess.check_output([*COMMAND, buffer]))
    return [tuple(map(int, re.findall(r"\d+", title.text))) for title in picture.findall(".//{*}title")]


class Layout(unittest.TestCase):
    def test_fragment(self):
        drawn = cells("total")
        self.assertEqual([cell[:3] for cell in drawn],
                         [(i, j, i % 8 * 4 + j % 8 // 2) for i in range(16) for j in range(16)])
        self.assertEqual(len({cell[2:] for cell in drawn}), 16 * 16)

    def test_shared_tile(self):
        self.assertEqual([cell[:3] for cell in cells("a")],
                         [(i, j, (j // 8 ^ i % 8) * 4 + j % 8 // 2) for i in range(16) for j in range(64)])

    def test_an_unknown_name_lists_the_tiles(self):
        result = subprocess.run([*COMMAND, "totl"], capture_output=True, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "no fragment or shared tile is named 'totl'; the kernel has .*a, b, total")


unittest.main()
