"""Every pass has a text test, and a row in the manual, which has no row for a pass that is gone."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def main() -> None:
    passes = set(re.findall(r'^ +\{"([a-z0-9-]+)",', (ROOT / "passes/pipeline.cpp").read_text(), re.MULTILINE))
    assert "infer-layouts" in passes, "the check itself is broken"
    tests = "".join(path.read_text() for path in (ROOT / "test/passes").rglob("*.*") if path.suffix != ".pyc")
    tested = set(re.findall(r"--(?:pass|through) ([a-z0-9-]+)", tests))
    listed = set(re.findall(r"^\| `([a-z0-9-]+)` \|", (ROOT / "docs/passes.md").read_text(), re.MULTILINE))
    faults = [f"no test in test/passes runs {name}" for name in sorted(passes - tested)]
    faults += [f"docs/passes.md and the pipeline disagree on {name}" for name in sorted(passes ^ listed)]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
