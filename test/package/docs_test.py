"""Follows each page as a reader would, in a folder that holds only the installed examples/.

A block fenced as `sh` is run. One fenced as `LANGUAGE file=NAME` is saved. Each line of one fenced as `text` must be in
what the last command printed. Commands that need a GPU or root are fenced as `shell`, and left alone.
"""

import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from installed import ROOT, Installed

PAGES = ["getting-started", "command-line", "build-integration", "c-interface", "launch-manifest", "debugging",
         "coming-from-tilelang", "extending"]


class Docs(Installed):
    folder_name = "tools"  # Some commands paste pkg-config's output.

    def follow(self, page):
        shutil.copytree(self.prefix / "share/doc/tirc/examples", self.folder / "examples")
        (self.folder / "python").mkdir()
        self.write("python/python3", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (self.folder / "python/python3").chmod(0o755)
        self.environment["PATH"] = f"{self.folder}/python:{self.environment['PATH']}"
        self.environment["LIBRARY_PATH"] = str(Path(os.environ["CUDA_HOME"], "lib64"))
        output = None
        for fence, body in re.findall(r"^```(.*)\n((?s:.*?))^```$", (ROOT / f"docs/{page}.md").read_text(), re.M):
            if " file=" in fence:
                self.write(fence.partition(" file=")[2], body)
            elif fence == "sh":
                output = self.run_command("bash", "-euo", "pipefail", "-c", body)
            elif fence == "text":
                for line in body.splitlines():
                    self.assertIn(line, output)
        self.assertIsNotNone(output, "the page has no command")


for page in PAGES:
    setattr(Docs, "test_" + page.replace("-", "_"), lambda self, page=page: self.follow(page))
unittest.main()
