"""Each top-level folder includes only from the folders and libraries that it is allowed."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]

# Prefixes of included paths. "tirc/" is the runtime's public headers.
ALLOWED = {
    "ir": ["fmt/"],
    "frontend": ["ir/", "fmt/"],
    "passes": ["ir/", "fmt/"],
    "codegen": ["ir/", "tirc/", "fmt/", "llvm/", "clang/", "dlpack/"],
    "compiler": ["ir/", "frontend/", "passes/", "codegen/", "fmt/"],
    "runtime": ["tirc/", "cuda", "dlpack/"],
    "simulator": ["runtime/device.h", "tirc/", "fmt/"],
    "runner": [
        "compiler/",
        "runtime/",
        "simulator/",
        "tirc/",
        "ir/",
        "codegen/toolkit/files.h",
        "fmt/",
        "cuda",
        "llvm/ADT/APFloat.h",
    ],
}
# Any other header is the standard library's, the system's, or a header-only library's.
RESTRICTED = (*(f"{room}/" for room in ALLOWED), *(prefix for each in ALLOWED.values() for prefix in each))


def breaches(room: str, source: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line):
            quote, path = match.groups()
            allowed = path.startswith((f"{room}/", *ALLOWED[room])) and ".." not in path
            if not allowed and (quote == '"' or path.startswith(RESTRICTED)):
                yield number, path


def main() -> int:
    sample = '#include "ir/expr.h"\n#include <vector>\n#include <llvm/IR/Module.h>\n#include "codegen/x.h"'
    assert [number for number, _ in breaches("passes", sample)] == [3, 4], "the check itself is broken"

    failed = False
    for room in ALLOWED:
        files = sorted(file for file in (ROOT / room).rglob("*") if file.suffix in (".h", ".cpp", ".def"))
        assert files, f"{room}/ has no sources"
        for file in files:
            for number, path in breaches(room, file.read_text()):
                print(f"{file.relative_to(ROOT)}:{number}: {room}/ may not include {path}")
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
