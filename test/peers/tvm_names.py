"""Compares the names of an installed TVM's script language with tirc's.

    tvm_names.py TIRC

Each name in T and T.cuda must work in tirc, or else stand among the refused names of docs/tvmscript.md, where `*` is
any ending. It tries the packages apache-tvm and apache-tvm-tirx, and exits with 77, a skip, if it finds neither.
"""

import fnmatch
import importlib
import importlib.util
import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "tvmscript.md"
SKIPPED = 77


def is_refused(tirc: str, folder: str, name: str) -> bool:
    """Calls it with nothing, which only a name that tirc lacks answers in these words."""
    probe = Path(folder, "probe.py")
    probe.write_text(f"from tvm.script import tirx as T\ndef probe():\n    T.{name}()\n")
    command = [tirc, "check", str(probe), "--entry", "probe", "--arch", "sm_90a"]
    return bool(re.search("knows no|not supported", subprocess.run(command, capture_output=True, text=True).stderr))


def public_names(package: str) -> set[str]:
    language = importlib.import_module(f"{package}.script").tirx
    spaces = {"": language, "cuda.": language.cuda}
    names = {(prefix, name) for prefix, space in spaces.items() for name in dir(space) if not name.startswith("_")}
    plain = {prefix + name for prefix, name in names if not inspect.ismodule(getattr(spaces[prefix], name))}
    return {name for name in plain if not re.search(r"x\d+$", name) or name.startswith("cuda.")}  # Less the vectors.


def main(tirc: str) -> int:
    packages = [package for package in ("tvm", "tvm_tirx") if importlib.util.find_spec(package)]
    if not packages:
        return SKIPPED
    names = sorted(name for package in packages for name in public_names(package))
    table = MANUAL.read_text().partition("## Refused")[2].partition("\n## ")[0]
    listed = [word for quoted in re.findall(r"`(.*?)`", table) for word in quoted.split()]
    with tempfile.TemporaryDirectory() as folder:
        refused = [name for name in names if is_refused(tirc, folder, name)]
    unlisted = [name for name in refused if not any(fnmatch.fnmatchcase(name, word) for word in listed)]
    print(*unlisted)
    print(f"{len(names)} names, {len(refused)} of them refused, {len(unlisted)} of those not listed")
    return 1 if unlisted else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
