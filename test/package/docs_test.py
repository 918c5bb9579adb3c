"""Follows each page as a reader would, in a folder that holds only the installed examples/.

A block fenced as `sh` is run. One fenced as `LANGUAGE file=NAME` is saved. Each line of one fenced as `text` must be in
what the last command printed. Commands that need a GPU or root are fenced as `shell`, and left alone.
A picture that the commands draw must be the one that the page shows.
"""

import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from installed import BUILD, ROOT, Installed

PAGES = ["tutorial", "speed", "command-line", "build-integration", "c-interface", "launch-manifest", "debugging",
         "coming-from-tilelang", "extending", "grid"]


class Docs(Installed):
    folder_name = "tools"  # Some commands paste pkg-config's output.

    def follow(self, text: str) -> None:
        if "python3 -m tirc" in text and not (BUILD / "python/tirc").exists():
            self.skipTest("needs a build with TIRC_PYTHON")
        shutil.copytree(self.prefix / "share/doc/tirc/examples", self.folder / "examples")
        (self.folder / "python").mkdir()
        self.write("python/python3", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (self.folder / "python/python3").chmod(0o755)
        self.environment["PATH"] = f"{self.folder}/python:{self.environment['PATH']}"
        self.environment["LIBRARY_PATH"] = str(Path(os.environ["CUDA_HOME"], "lib64"))
        self.environment |= {"PYTHONPATH": str(BUILD / "python"), "TIRC_CACHE_DIR": str(self.folder / "cache")}
        output = None
        for fence, body in re.findall(r"^```(.*)\n((?s:.*?))^```$", text, re.M):
            if " file=" in fence:
                self.write(fence.partition(" file=")[2], body)
            elif fence == "sh":
                output = self.run_command("bash", "-euo", "pipefail", "-c", body)
            elif fence == "text":
                for line in body.splitlines():
                    self.assertIn(line, output)
        self.assertIsNotNone(output, "the page has no command")
        for picture in re.findall(r"\]\((\w+\.svg)\)", text):
            self.assertEqual((self.folder / picture).read_text(), (ROOT / "docs" / picture).read_text())

    def test_readme(self) -> None:
        """Its commands stand in the prose, and its `sh` block is the set-up that started this test."""
        text = (ROOT / "README.md").read_text()
        files = "\n".join(re.findall(r"^```\w+ file=(?s:.*?)^```$", text, re.M))
        [compile_command] = re.findall(r"`build/bin/(tirc matmul.py [^`]*)`", text)
        commands = f"{compile_command}\ncc -Werror=implicit -c call.c\npython3 -m tirc app.py"
        self.follow(f"{files}\n```sh\n{commands}\n```\n```text\n[[128. 128. 128. ... 128. 128. 128.]\n```")


for page in PAGES:
    setattr(Docs, "test_" + page.replace("-", "_"),
            lambda self, page=page: self.follow((ROOT / f"docs/{page}.md").read_text()))
unittest.main()
