"""No two headers define one class name in one namespace. The linker would silently mix up their members."""

import re
import sys
from collections import defaultdict
from pathlib import Path

from rooms import ALLOWED, ROOT


def classes(source: str) -> set[str]:
    namespace = re.search(r"^namespace ([\w:]+)", source, re.MULTILINE)
    names = re.findall(r"^(?:struct|class) (\w+)(?: final)? [:{]", source, re.MULTILINE)
    return {f"{namespace[1] if namespace else ''}::{name}" for name in names}


def main() -> int:
    sample = "namespace a::b {\nclass Site;\nstruct Box {\n  struct Inner {};\n};\n"
    assert classes(sample) == {"a::b::Box"}, "the check itself is broken"

    homes: dict[str, list[Path]] = defaultdict(list)
    for header in sorted(header for room in ALLOWED for header in (ROOT / room).rglob("*.h")):
        for name in classes(header.read_text()):
            homes[name].append(header.relative_to(ROOT))
    clashes = {name: headers for name, headers in homes.items() if len(headers) > 1}
    for name, headers in clashes.items():
        print(f"{name} is defined in {' and in '.join(map(str, headers))}")
    return bool(clashes)


if __name__ == "__main__":
    sys.exit(main())
