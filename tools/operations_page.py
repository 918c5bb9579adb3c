#!/usr/bin/env python3
"""Write docs/operations.md from the operation table; with --check, only say whether it is current."""

import argparse
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/operations.md"
ROW = re.compile(r'TIRC_OP\((\w+),\s*"(\w+)",\s*"([^"]*)",\s*([^,]+),\s*(\w+)\)')
TABLE_HEAD = "| operation | name | signature | effects | architectures |\n| --- | --- | --- | --- | --- |"

INTRODUCTION = """\
# Operations

Every operation of the IR, with the architectures that have it. On any other target it is refused at its line, under
the name below. `tools/operations_page.py` writes this page from `ir/ops.def`: change the table, then run the script.
"""

EFFECTS = {
    "kPure": "none",
    "kEffect": "yes",
    "kVarying": "yes; the result differs between threads",
    "kLeaves": "leaves",
    "kAtomic": "atomic",
    "kMbarrier": "on an mbarrier",
    "kAsync": "asynchronous",
    "kAsyncProxy": "asynchronous, in the async proxy",
    "kOtherProxy": "in the async proxy",
    "kOpaque": "may touch any memory",
    "kObservable": "observable",
    "kSeesLaunch": "depends on the launch",
    "kRemote": "reaches other blocks of the cluster",
    "kByHand": "completed by the author",
}
SCOPES = {"ThreadSet": "thread set", "Block": "block", "Cluster": "cluster", "Grid": "grid", "System": "system"}


def effect(trait: str) -> str:
    """Such as `kAtomic` or `release(Block)`, in words."""
    ordering, _, scope = trait.removesuffix(")").partition("(")
    return f"{ordering} ({SCOPES[scope]})" if scope else EFFECTS[trait]


def architectures() -> dict[str, str]:
    """What the compiler's messages say of each feature."""
    source = (ROOT / "ir/target.cpp").read_text()
    return dict(re.findall(r'case Feature::(\w+):\s*return "([^"]*)";', source))


def render() -> str:
    legend, rows = (ROOT / "ir/ops.def").read_text().split("// clang-format off")
    signatures = re.sub(r"^// ?", "", legend.split("//\n", 1)[1], flags=re.MULTILINE).strip()
    lines = [INTRODUCTION, "```", signatures, "```"]
    needs = architectures()
    previous = ""
    for line in rows.replace("// clang-format on", "").splitlines():
        kind = "comment" if line.startswith("//") else "row" if line else ""
        if kind and kind != previous:
            lines += ["", TABLE_HEAD] if kind == "row" else [""]
        if kind == "comment":
            lines.append(line.removeprefix("//").strip())
        elif kind == "row":
            row = ROW.fullmatch(line)
            if row is None:
                sys.exit(f"ir/ops.def: cannot read this row: {line}")
            enumerator, name, signature, traits, feature = row.groups()
            effects = "; ".join(map(effect, traits.split(" | ")))
            lines.append(f"| {enumerator} | `{name}` | `{signature}` | {effects} | {needs[feature]} |")
        previous = kind
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        PAGE.write_text(render())
    elif PAGE.read_text() != render():
        sys.exit("docs/operations.md is out of date: run tools/operations_page.py")


if __name__ == "__main__":
    main()
