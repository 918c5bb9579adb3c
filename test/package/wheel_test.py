"""The wheel, in a fresh virtual environment outside the checkout, with no compiler and no toolkit on its PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from installed import BUILD, ROOT

GLIBC = os.environ.get("TIRC_TEST_GLIBC")


class Wheel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run([sys.executable, ROOT / "tools/packaging/pack.py", BUILD, cls.home / "dist"], check=True)
        [cls.wheel] = (cls.home / "dist").glob("tirc-*.whl")
        subprocess.run([sys.executable, "-m", "venv", cls.home / "venv"], check=True)
        subprocess.run([cls.home / "venv/bin/python", "-m", "pip", "install", "--quiet", "--no-compile",
                        "--disable-pip-version-check", cls.wheel, "auditwheel", "numpy", "pytest"], check=True)
        [cls.package] = cls.home.glob("venv/lib/python*/site-packages/tirc")

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.home))
        shutil.copy(ROOT / "examples/python/app.py", self.folder)

    def run_command(self, *command, succeeds=True, path=""):
        environment = {"PATH": f"{self.home}/venv/bin{path}", "HOME": str(self.folder), "CUDA_HOME": "/absent"}
        result = subprocess.run(command, cwd=self.folder, env=environment, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode == 0, succeeds, f"{command}\n{result.stdout}")
        return result.stdout

    def test_run_record_compile_and_load(self):
        right = "640 probabilities are right\n"
        self.assertIn("No module named 'tilelang'", self.run_command("python", "app.py", succeeds=False))
        self.assertEqual(self.run_command("python", "-m", "tirc", "app.py"), right)
        self.assertEqual(self.run_command("python", "-m", "tirc", "--record", "kernels.json", "app.py"), right)
        self.assertEqual(self.run_command("tirc", "kernels.json", "--arch", "sm_90a", "-o", "kernels.so"), "")
        shutil.rmtree(self.folder / ".cache")
        self.assertEqual(self.run_command("python", "-m", "tirc", "--load", "kernels.so", "app.py"), right)
        self.assertFalse(any(b"\x7fELF" in each.read_bytes() for each in self.folder.glob(".cache/tirc/*")))
        self.assertIn("the kernel `linear` with k=96, n=32, tile=64 is not in",
                      self.run_command("python", "-m", "tirc", "--load", "kernels.so", "app.py", "32", succeeds=False))

    def test_pytest_and_cuda_source(self):
        shutil.copy(ROOT / "test/python/kernels.py", self.folder)
        (self.folder / "test_bits.py").write_text(
            "import numpy, tilelang.testing\nfrom kernels import reversed_bits\n"
            "@tilelang.testing.requires_cuda\n"
            "def test_bits(): assert reversed_bits(1)(numpy.int32([1])).tolist() == [128]\n")
        self.assertIn("1 passed", self.run_command("python", "-m", "tirc", "-m", "pytest"))

    def test_cmake_builds_a_recording_with_the_wheels_toolkit(self):
        self.run_command("python", "-m", "tirc", "--record", "kernels.json", "app.py")
        (self.folder / "main.c").write_text('#include "kernels.h"\nint main(void) { return linear(0, 0, 0, 0, 0); }\n')
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nfind_package(tirc REQUIRED)\n"
            "tirc_add_library(kernels SOURCE kernels.json ARCHS sm_90a)\n"
            "add_executable(app main.c)\ntarget_link_libraries(app kernels)\n")
        prefix = self.run_command("python", "-m", "tirc", "--cmake-prefix").strip()
        tools = f":{os.environ['PATH']}"
        self.run_command("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", path=tools)
        self.assertIn("site-packages/nvidia/cu13/lib/libcudart_static.a", self.run_command(
            "cmake", "--build", "build", "--verbose", path=tools))

    def test_the_stubs_name_the_language(self):
        stubs = self.package.with_name("tilelang-stubs")
        for file in stubs.glob("*.pyi"):
            compile(file.read_text(), file, "exec")
        self.assertIn("\ndef alloc_shared(shape: Any, dtype: Any", (stubs / "language.pyi").read_text())

    def test_auditwheel_agrees_with_the_tag(self):
        report = " ".join(self.run_command("auditwheel", "show", self.wheel).split())
        needed = int(report.partition('platform tag: "manylinux_2_')[2].partition("_")[0])
        tagged = int(self.wheel.name.partition("manylinux_2_")[2].partition("_")[0])
        self.assertLessEqual(needed, tagged)
        self.assertLess(self.wheel.stat().st_size, 60 << 20)

    @unittest.skipUnless(GLIBC, "needs a build with TIRC_GLIBC")
    def test_on_the_old_c_library(self):
        self.assertIn("manylinux_2_28", self.wheel.name)
        old = [next(Path(GLIBC, "lib64").glob("ld-2.*.so")), "--inhibit-cache", "--library-path", f"{GLIBC}/lib64"]
        for binary in (*self.package.glob("bin/*"), *self.package.glob("*.so")):
            self.assertNotRegex(self.run_command(*old, "--list", binary), r"not found|=> /(usr/)?lib")
        compiling = [*old, self.package / "bin/tirc", "app.py", "--entry=linear", "-Dn=64", "--emit=ptx"]
        toolkit = f"--cuda-path={self.package.parent}/nvidia/cu13"
        self.assertIn("wgmma", self.run_command(*compiling, toolkit, "-Dk=64"))
        self.assertIn("error: ", self.run_command(*compiling, toolkit, "-Dk=None", succeeds=False))


unittest.main()
