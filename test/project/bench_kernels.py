"""Every benchmark, the example among them, compiles without a warning, so none spills or has its wgmma serialised.

Usage: bench_kernels.py TIRC
"""

import os
import subprocess
import sys

from workloads import FUSIONS, WORKLOADS, Workload, tirc_arguments


def compiles(tirc: str, work: Workload) -> bool:
    # sm_80 has no tensor cores for 8-bit floats.
    older = "sm_89" if work.bindings.get("dtype", "").startswith("float8") else "sm_80"
    command = [tirc, *tirc_arguments(work), "--arch", f"{older},sm_90a", "-Werror", "--emit", "obj", "-o", os.devnull]
    passed = subprocess.run(command).returncode == 0
    if not passed:
        print(f"FAIL {work.name}", flush=True)
    return passed


if __name__ == "__main__":
    results = [compiles(sys.argv[1], work) for work in WORKLOADS + FUSIONS]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
