"""Names and strings from the user stay text in everything that tirc writes."""
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %linked_simulator

import json
import subprocess
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

LIBRARIES = sys.argv[1:]
AWKWARD = '*/ "q" \\ %s %n {} <a> &amp; ??/ é\n#error'
SIZE = "".join(AWKWARD.split())  # T.dynamic splits its argument at spaces.
FOLDER = Path("-a b#c$d:é<&>\"'*")
SOURCE = f"""
import tilelang.language as T
from größen import WIDTH

def größe(label="", fails=False):
    assert not fails, {AWKWARD!r}
    n = T.dynamic({SIZE!r})

    @T.prim_func
    def kernel(int: T.Tensor((n, WIDTH), "int32"), stream: T.int32, 长度: T.int32, bytes: T.bool):
        assert stream != 13, {AWKWARD!r}
        with T.Kernel(n, threads=32) as i:
            zwischenträger = T.alloc_shared((WIDTH,), "int32")
            T.fill(zwischenträger, stream + 长度)
            T.device_assert(stream != 14, {AWKWARD!r})
            T.copy(zwischenträger, int[i, :])

    return kernel
"""


def tirc(*arguments, verb=(), status=0):
    result = subprocess.run(["tirc", *verb, f"./{FOLDER}/k.py", *arguments], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


class UserText(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        FOLDER.mkdir()
        (FOLDER / "k.py").write_text(SOURCE)
        (FOLDER / "größen.py").write_text("WIDTH = 32")

    def test_header_object_and_ptx(self):
        tirc("--each", f"label={AWKWARD!r},'plain'", "-g", "-o", "k.o")
        Path("main.c").write_text(r"""#include <stdio.h>
            #include "k.h"
            int main(void) {
              static int32_t out[32] __attribute__((aligned(16)));
              if (größe(out, 1, 2, false, 1, "plain", NULL) != 0 || out[31] != 3) return 1;
              return größe(out, 13, 2, false, 1, "plain", NULL) == 0 || puts(größe_last_error()) < 0;
            }""")
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-trigraphs", "main.c"]
        subprocess.run(["c++", "-xc++", "-fsyntax-only", *strict], check=True)
        subprocess.run(["cc", "-std=c99", *strict, "k.o", *LIBRARIES], check=True)
        self.assertIn(AWKWARD, subprocess.check_output(["./a.out"], text=True))

    def test_manifest(self):
        tirc("-o", "k.cubin")
        manifest = json.loads(Path("k.json").read_text())
        self.assertEqual([each["name"] for each in manifest["parameters"]], ["int", "stream", "长度", "bytes", SIZE])

    def test_dependency_file(self):
        tirc("-o", "k.ptx", "-MD", "-MP")
        Path("Makefile").write_text("include k.d\nk.ptx:\n\ttrue\n")
        self.assertEqual(subprocess.run(["make", "--question", "k.ptx"]).returncode, 0)
        (FOLDER / "größen.py").touch()
        self.assertEqual(subprocess.run(["make", "--question", "k.ptx"]).returncode, 1)

    def test_picture(self):
        picture = ElementTree.fromstring(tirc("--buffer", "zwischenträger", verb=["layout"]))
        self.assertIn("zwischenträger: int32[32], for sm_90a", picture.itertext())

    def test_json_diagnostics(self):
        [message] = map(json.loads, tirc("-Dfails=True", "--diagnostics=json", verb=["check"], status=1).splitlines())
        self.assertIn(AWKWARD, message["message"])
        self.assertEqual([message[key] for key in ("version", "severity", "file", "line")],
                         [1, "error", f"./{FOLDER}/k.py", 6])
        self.assertEqual(json.loads(tirc("--diagnostics=json", "--frob", status=2))["notes"],
                         [{"message": "see 'tirc --help'"}])

    def test_colour_is_for_terminals_unless_asked_for(self):
        self.assertNotIn("\x1b[", tirc("-Dfails=True", verb=["check"], status=1))
        self.assertIn("\x1b[1;31merror:", tirc("-Dfails=True", "--color=always", verb=["check"], status=1))


unittest.main(argv=sys.argv[:1])
