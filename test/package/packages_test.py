"""The tarball and the .deb, and what an installed tirc says about the toolkit."""

import os
import shutil
import unittest
from pathlib import Path

from installed import BUILD, ROOT, Installed

SCALE = ROOT / "test/tools/Inputs/scale.py"


class Packages(Installed):
    def pack(self, generator, pattern):
        self.run_command("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder)
        [package] = self.folder.glob(pattern)
        return package

    def check_tree(self, prefix):
        self.run_command(prefix / "bin/tirc", "run", SCALE, "-DN=100", "--device", "sim")
        self.run_command(os.environ["CC"], "-shared", prefix / "lib/tirc_simulated_device.o")
        self.assertIn("T tirc_default_device", self.run_command("nm", "a.out"))

    def test_tarball(self):
        self.run_command("tar", "xf", self.pack("TGZ", "*.tar.gz"), "--strip-components=1")
        self.check_tree(self.folder)

    @unittest.skipUnless(shutil.which("dpkg-deb"), "needs dpkg")
    def test_deb(self):
        package = self.pack("DEB", "*.deb")
        self.assertRegex(self.run_command("dpkg-deb", "--field", package, "Depends"),
                         r"^libc6 \(>= 2\.\d+\)(, libfmt\d+)?$")
        self.run_command("dpkg-deb", "--extract", package, "root")
        self.check_tree(self.folder / "root/usr")

    def test_cuda_source(self):
        self.run_command("tirc", "check", ROOT / "test/cases/manual/cuda_source.py", "--arch=sm_90a")

    def test_no_script_names_the_checkout_or_the_first_prefix(self):
        for file in self.prefix.rglob("*"):
            if file.suffix in (".cmake", ".pc", ".mk"):
                for path in (ROOT, BUILD, self.home):
                    self.assertNotIn(str(path), file.read_text(), file)

    def test_where_the_toolkit_is_found(self):
        command = self.prefix / "bin/tirc", SCALE, "-DN=100", "-o", "scale.o"
        cuda = Path(os.environ["CUDA_HOME"])
        self.run_command(*command, "--cuda-path", cuda, CUDA_HOME="/absent", PATH="")
        self.run_command(*command, PATH="")
        self.run_command(*command, CUDA_HOME="/absent", PATH=str(cuda / "bin"))
        self.assertIn("in CUDA_HOME, '/absent', or on PATH; install CUDA Toolkit 12.8",
                      self.run_command(*command, CUDA_HOME="/absent", PATH="", succeeds=False))


unittest.main()
