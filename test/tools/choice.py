"""A plain compile chooses among configurations, and a configuration file among ranges."""
# RUN: %python %s

import contextlib
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np

KERNELS = Path(__file__).parent / "Inputs" / "configured.py"
LARGE = "-D M=4096 -D N=4096 -D K=4096"
DYNAMIC = "-D M=T.dynamic('m')"
SMALL_TILE, LARGE_TILE = "block_m=64 block_n=32", "block_m=128 block_n=256"


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def tirc(self, words: str, status: int = 0) -> str:
        done = subprocess.run(["tirc", *words.split(), KERNELS], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr


class Model(Case):
    def remarks(self, words: str) -> str:
        return self.tirc(f"--keep-tiles --remarks -o out.tir {words}")

    def taken(self, words: str) -> list[str]:
        return re.findall("remark: using the configuration ([^,]*)", self.remarks(words))

    def among(self, rows: str, sizes: str = LARGE) -> list[str]:
        return self.taken(f"--entry product {sizes} --try block_m,block_n,flaw={rows},")

    def code(self, words: str) -> str:
        self.remarks(words)
        return Path("out.tir").read_text()

    def test_the_shape_decides(self) -> None:
        self.assertEqual(self.taken(f"--entry listed {LARGE}"), [LARGE_TILE])
        self.assertEqual(self.taken("--entry listed -D M=64 -D N=4096 -D K=256"), [SMALL_TILE])
        self.assertEqual(self.code(f"--entry listed {LARGE}"),
                         self.code(f"--entry listed {LARGE} -D block_m=128 -D block_n=256"))
        self.assertIn(f"configuration of listed for sm_90a: {LARGE_TILE}, predicted fastest of 3\n",
                      self.tirc(f"check --entry listed {LARGE} --keep-tiles --arch sm_90a --report"))

    def test_a_configuration_replaces_defaults_and_nothing_else(self) -> None:
        self.assertEqual(self.taken(f"--entry with_defaults {LARGE}"), [LARGE_TILE])
        self.assertEqual(self.taken(f"--entry called {LARGE}"), [LARGE_TILE])
        self.assertEqual(self.taken(f"--entry listed {LARGE} -D block_m=128"), ["block_n=256"])

    def test_what_keeps_the_first(self) -> None:
        Path("measured.json").write_text('{"version": 1, "bindings": {"block_m": 64}}')
        for words in ("--first-config", "-O0", "--batch-invariant", "--config measured.json"):
            self.assertEqual(self.code(f"--entry listed {LARGE} {words}"),
                             self.code(f"--entry listed {LARGE} {words} -D block_m=64 -D block_n=32"))
        self.assertIn("sm_90a: block_m=64 block_n=32\n", self.tirc(
            f"check --entry listed {LARGE} --config measured.json --arch sm_90a --report"))
        self.assertEqual(self.among("(64,128,'a'),(64,128,'b')"), ["block_m=64 block_n=128 flaw='a'"])
        self.assertEqual(self.taken("--entry marked -D M=4096 --try width=32,1024"), ["width=32"])

    def test_what_a_caller_would_notice_does_not_count(self) -> None:
        self.assertEqual(self.among("(64,32,None),(128,256,'half')"), [f"{SMALL_TILE} flaw=None"])
        for sizes, tile in [(LARGE, LARGE_TILE), ("-D M=4096 -D N=4000 -D K=4096", SMALL_TILE),
                            (f"{DYNAMIC} -D N=4096 -D K=4096", SMALL_TILE)]:
            self.assertEqual(self.among("(64,32,'floor'),(128,256,'floor')", sizes), [f"{tile} flaw='floor'"])
        self.assertEqual(self.among("(64,32,'demand'),(128,256,'demand')", f"{DYNAMIC} -D N=4096 -D K=4096"),
                         [f"{SMALL_TILE} flaw='demand'"])

    def test_what_is_likely_to_be_wrong_does_not_count(self) -> None:
        for change, is_taken in [("block_k=128", True), ("block_k=64", False), ("block_k=256", False),
                                 ("splits=2", False), ("adds=True", False)]:
            name, value = change.split("=")
            usual = {"block_k": 128, "splits": 1, "adds": False}[name]
            (taken,) = self.taken(f"--entry scaled --try block_m,block_n,{name}=(16,32,{usual}),(128,128,{value})")
            self.assertEqual("block_m=128" in taken, is_taken, change)

    def test_what_does_not_compile_gives_way(self) -> None:
        for flaw in ("refused", "huge"):
            self.assertEqual(self.among(f"(64,32,'{flaw}'),(128,256,'{flaw}'),(64,128,None),(64,32,None)"),
                             ["block_m=64 block_n=128 flaw=None"])
        self.assertIn("shared memory", self.tirc(
            f"check --entry product {LARGE} -D block_m=64 -D block_n=32 --try flaw='huge','refused'", 1))
        self.assertIn("widht is not used", self.tirc("check --entry marked -D M=64 --try widht=1,2", 1))

    def test_the_first_serves_if_the_best_gets_a_warning_that_is_an_error(self) -> None:
        words = f"check --entry product {LARGE} --keep-tiles --arch sm_90a --report"
        words += " --try block_m,block_n=(16,16),(256,256)"
        self.assertRegex(self.tirc(words), "sm_90a: block_m=256 block_n=256(.|\n)*warning: .*spill")
        self.assertIn("sm_90a: block_m=16 block_n=16\n", self.tirc(f"{words} -Werror"))

    def test_a_dynamic_size_gets_several_behind_one_function(self) -> None:
        words = f"--entry listed {DYNAMIC} -D N=2048 -D K=64"
        self.assertGreater(len(self.taken(words)), 1)
        self.assertEqual(self.code(words), self.code(words))
        random = np.random.default_rng(0)
        b = random.integers(-2, 3, (2048, 64)).astype("f2")
        np.save("b.npy", b)
        for rows in (3, 500):
            a = random.integers(-2, 3, (rows, 64)).astype("f2")
            np.save("a.npy", a)
            self.tirc(f"run {words} --keep-tiles --device sim --skip-ptxas --in A=a.npy --in B=b.npy --out C=c.npy")
            np.testing.assert_array_equal(np.load("c.npy"), a.astype("f4") @ b.T.astype("f4"))


class Ranges(Case):
    def write(self, cases: Any, version: int = 2) -> None:
        section = {"bindings": {"mark": 9}, "cases": cases}
        Path("c.json").write_text(json.dumps({"version": version, "architectures": {"sm_90a": section}}))

    def mark(self, size: int, words: str = "") -> int:
        np.save("a.npy", np.zeros(size, "f4"))
        self.tirc(f"run --entry marked {DYNAMIC} --config c.json --device sim --skip-ptxas --in A=a.npy "
                  f"--out B=b.npy {words}")
        (value,) = np.unique(np.load("b.npy"))
        return int(value)

    def test_the_first_case_that_fits_serves(self) -> None:
        self.write([{"up_to": {"m": most}, "bindings": {"mark": mark}} for most, mark in [(16, 1), (40, 2), (70, 1)]])
        self.assertEqual([self.mark(size) for size in (1, 16, 17, 40, 41, 70, 71)], [1, 1, 2, 2, 1, 1, 9])
        self.assertEqual(self.mark(16, "-D mark=5"), 5)

    def test_a_range_gets_only_the_tilings_that_suit_it(self) -> None:
        self.write([{"up_to": {"m": 16}, "bindings": {"flaw": 1}}, {"bindings": {"flaw": 2}}])
        Path("c.json").write_text(Path("c.json").read_text().replace('"mark": 9', ""))
        words = f"--entry product {DYNAMIC} -D N=4096 -D K=4096 -D block_m=64 -D block_n=64 --emit tir"
        whole, ranges = (self.tirc(each).count("predicted_ns") for each in (words, f"{words} --config c.json"))
        self.assertGreater(whole, 3)
        self.assertLessEqual(ranges, whole + 3)

    def test_a_member_has_its_own(self) -> None:
        self.write([{"member": {"width": 64}, "bindings": {"mark": 3}}, {"up_to": {"m": 8}, "bindings": {"mark": 4}}])
        self.assertEqual([self.mark(8, f"--each width=32,64 --in width={width}") for width in (32, 64)], [4, 3])

    def test_version_1_has_only_notes_by_that_name(self) -> None:
        self.write("those that I tried", version=1)
        self.assertEqual(self.mark(8), 9)

    def test_mistakes(self) -> None:
        bounded = {"up_to": {"m": 8}, "bindings": {"mark": 1}}
        for message, cases, words in [
            ("must be an array", {}, DYNAMIC),
            ('must be an object with "bindings"', [3], DYNAMIC),
            ("did you mean `up_to`", [{"upto": {"m": 8}, "bindings": {}}], DYNAMIC),
            ("takes whole numbers", [{"up_to": {"m": -1}, "bindings": {}}], DYNAMIC),
            ("not a dynamic size", [bounded], "-D M=64"),
            ("drop --batch-invariant", [bounded], f"{DYNAMIC} --batch-invariant"),
            ("give different parameters", [{"up_to": {"m": 8}, "bindings": {"M": {"python": "T.dynamic('m')"}}},
                                           {"bindings": {"M": 64}}], ""),
        ]:
            self.write(cases)
            self.assertIn(message, self.tirc(f"check --entry marked --config c.json --arch sm_90a {words}", 1))


unittest.main()
