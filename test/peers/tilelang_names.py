"""Compares the names and parameters of an installed TileLang's language with tirc's.

    tilelang_names.py TIRC

Each public name must exist in tirc, and take TileLang's keywords, or else stand among the refused names of
docs/language.md. Exits with 77, which ctest takes for a skip, where TileLang is not installed.
"""

import importlib
import importlib.util
import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MANUAL = Path(__file__).parents[2] / "docs" / "language.md"
SKIPPED = 77

# tirc runs this, and it prints one line for each difference.
PROBE = """
import inspect
import tilelang.language as T


def differences(name, keywords):
    if not hasattr(T, name):
        return [f"T.{name} is missing"]
    if not keywords or name in REFUSED or isinstance(getattr(T, name), T.dtype):
        return []
    ours = inspect.signature(getattr(T, name)).parameters
    if any(each.kind == each.VAR_KEYWORD for each in ours.values()):
        return []
    return [f"T.{name} lacks `{keyword}=`" for keyword in keywords if keyword not in ours]


def compare():
    raise ValueError("<" + "; ".join(line for pair in THEIRS.items() for line in differences(*pair)) + ">")
"""


def keywords_of(value: Any) -> list[str]:
    """The parameters that callers name: those with a default. `span` is only for TVM's messages."""
    if not inspect.isfunction(value):
        return []
    parameters = inspect.signature(value).parameters.values()
    named = [each for each in parameters if each.default is not each.empty or each.kind == each.KEYWORD_ONLY]
    return [each.name for each in named if each.name != "span"]


def main(tirc: str) -> int:
    if not importlib.util.find_spec("tilelang"):
        return SKIPPED
    language = importlib.import_module("tilelang.language")
    names = getattr(language, "__all__", None) or [name for name in vars(language) if not name.startswith("_")]
    members = {name: getattr(language, name) for name in names}
    theirs = {name: keywords_of(value) for name, value in members.items() if not inspect.ismodule(value)}
    refused = set(re.findall(r"\w+", MANUAL.read_text().partition("### Refused names")[2].partition("\n## ")[0]))
    with tempfile.TemporaryDirectory() as scratch:
        probe = Path(scratch, "probe.py")
        probe.write_text(f"THEIRS = {theirs!r}\nREFUSED = {sorted(refused)!r}\n{PROBE}")
        command = [tirc, str(probe), "--entry", "compare", "--arch", "sm_90a", "-o", f"{scratch}/probe.o"]
        output = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    answer = re.search(r"ValueError: <(.*)>", output)
    differences = [line for line in answer[1].split("; ") if line] if answer else [output]
    print(*differences, f"{len(theirs)} names, {len(refused & set(theirs))} of them refused", sep="\n")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
