"""Time a whole compile against ptxas alone on the same PTX, and measure its peak memory.

Usage: compile_time.py [--tirc PATH] [--arch A] [--runs N] [PART_OF_A_NAME...]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from workloads import WORKLOADS, Workload, tirc_arguments


def find_ptxas() -> str:
    folders = [f"{os.environ['CUDA_HOME']}/bin"] if "CUDA_HOME" in os.environ else []
    return shutil.which("ptxas", path=os.pathsep.join([*folders, os.environ["PATH"]])) or sys.exit("no ptxas")


def measure(command: list[str]) -> tuple[float, float]:
    """Wall milliseconds, and the peak megabytes of the largest process that the command starts."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return (time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1024


def report(work: Workload, options: argparse.Namespace, scratch: Path) -> None:
    ptxas, ptx = find_ptxas(), str(scratch / "kernel.ptx")
    toolkit = str(Path(ptxas).resolve().parents[1])
    tirc = [options.tirc, *tirc_arguments(work), "--arch", options.arch, "--cuda-path", toolkit]
    measure([*tirc, "-o", ptx])
    whole = [*tirc, "-o", str(scratch / "kernel.o")]
    alone = [ptxas, "-arch", options.arch, ptx, "-o", str(scratch / "kernel.cubin")]
    # Interleaved, so that a change in the machine's load meets both.
    rounds = [(*measure(whole), measure(alone)[0]) for _ in range(options.runs)]
    whole_ms, megabytes, alone_ms = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{work.name:42} {whole_ms:8.1f} {alone_ms:9.1f} {whole_ms / alone_ms:6.2f} {megabytes:8.0f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--arch", default="sm_90a")
    parser.add_argument("--runs", type=int, default=7, help="each figure is the median of this many (default 7)")
    parser.add_argument("parts", nargs="*", metavar="PART_OF_A_NAME")
    options = parser.parse_args()

    chosen = [work for work in WORKLOADS if not options.parts or any(part in work.name for part in options.parts)]
    print(f"{'workload':42} {'tirc ms':>8} {'ptxas ms':>9} {'ratio':>6} {'peak MB':>8}", flush=True)
    failed = 0
    for work in chosen:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                report(work, options, Path(scratch))
        except (OSError, subprocess.CalledProcessError) as failure:
            print(f"{work.name:42} FAILED: {failure}")
            failed += 1
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
