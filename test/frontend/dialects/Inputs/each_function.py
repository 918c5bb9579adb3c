"""Runs tirc-opt on each decorated top-level function of a file, printing its messages and then its IR."""

import ast
import subprocess
import sys
from pathlib import Path

path, *flags = sys.argv[1:]
for node in ast.parse(Path(path).read_text()).body:
    if isinstance(node, ast.FunctionDef) and any("macro" not in ast.unparse(each) for each in node.decorator_list):
        done = subprocess.run(["tirc-opt", path, "--entry", node.name, *flags], capture_output=True, text=True)
        # The quoted source lines could otherwise stand in for a message.
        messages = [line for line in done.stderr.splitlines(keepends=True) if line.startswith((path, "tirc"))]
        print(f"== {node.name}: {'accepted' if done.returncode == 0 else 'refused'}")
        print("".join(messages) + done.stdout, end="")
        assert done.returncode in (0, 1), done.stderr
