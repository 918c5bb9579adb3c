"""A test case that has tirc as a user does: installed, and then moved."""

import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TIRC_TEST_BUILD"])


class Installed(unittest.TestCase):
    folder_name = "my tools"

    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run(["cmake", "--install", BUILD, "--prefix", cls.home / "first"], check=True, capture_output=True)
        cls.prefix = (cls.home / "first").rename(cls.home / cls.folder_name)

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"{self.folder_name}-", dir=self.home))
        self.environment = os.environ | {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": f"{self.prefix}/lib/pkgconfig",
            "CUDA_VISIBLE_DEVICES": "",
        }

    def run_command(self, *command, succeeds=True, **variables):
        result = subprocess.run(command, cwd=self.folder, env=self.environment | variables, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode == 0, succeeds, f"{command}\n{result.stdout}")
        return result.stdout

    def copy_example(self, name):
        shutil.copytree(self.prefix / "share/doc/tirc/examples" / name, self.folder, dirs_exist_ok=True)

    def write(self, name, text):
        """Gives the file a later time than any output, on a file system with a coarse clock too."""
        time.sleep(0.02)
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))
