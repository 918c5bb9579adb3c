"""Every benchmark, the example among them, compiles without a warning, so none spills or has its wgmma serialised.
So does each configuration in bench/tuned.

Usage: bench_kernels.py TIRC
"""

import os
import subprocess
import sys
from pathlib import Path

from workloads import FUSIONS, WORKLOADS, Workload, tirc_arguments

TUNED = Path(__file__).parents[2] / "bench" / "tuned"


def compiles(tirc: str, work: Workload, config: Path | None = None) -> bool:
    # sm_80 has no tensor cores for 8-bit floats.
    older = "sm_89" if work.bindings.get("dtype", "").startswith("float8") else "sm_80"
    options = ["--arch", "sm_90a", "--config", str(config)] if config else ["--arch", f"{older},sm_90a"]
    command = [tirc, *tirc_arguments(work), *options, "-Werror", "--emit", "obj", "-o", os.devnull]
    passed = subprocess.run(command).returncode == 0
    if not passed:
        print(f"FAIL {work.name} {config or ''}", flush=True)
    return passed


if __name__ == "__main__":
    works = {work.name: work for work in WORKLOADS + FUSIONS}
    results = [compiles(sys.argv[1], work) for work in works.values()]
    results += [compiles(sys.argv[1], works[config.stem], config) for config in sorted(TUNED.glob("*.json"))]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
