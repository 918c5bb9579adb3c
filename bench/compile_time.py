"""Time a whole compile against ptxas alone on the same PTX and against the peers, and measure its peak memory.

Usage: compile_time.py [--tirc PATH] [--arch A] [--runs N] [--cpu] [--peers PYTHON] [PART_OF_A_NAME...]

The name `scaling` compiles two kinds of program, each at two sizes.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from workloads import WORKLOADS, Workload, choose, tirc_arguments

PEERS = ("tilelang", "triton")
PEER_ENTRIES = ("gemm", "attention")

HEAD = """
import tilelang.language as T

@T.prim_func
def kernel(A: T.Tensor((1024, 1024), "float16"), C: T.Tensor((1024, 1024), "float16")):
"""
PRODUCT = """
    with T.Kernel(8, 8, threads=256) as (col, row):
        a, b = T.alloc_shared((128, 64), "float16"), T.alloc_shared((64, 128), "float16")
        total = T.alloc_fragment((128, 128), "float32")
        T.fill(total, {number})
        for step in T.Pipelined(16, num_stages=3):
            T.copy(A[row * 128, step * 64], a)
            T.copy(A[step * 64, col * 128], b)
            T.gemm(a, b, total)
        T.copy(total, C[row * 128, col * 128])
"""
ROW_START = """
    with T.Kernel(1024, threads=128) as row:
        x, total = T.alloc_fragment((1, 1024), "float32"), T.alloc_fragment((1,), "float32")
        T.copy(A[row, 0], x)
"""
ROW_STEP = """
        T.reduce_sum(x, total, dim=1)
        for i, j in T.Parallel(1, 1024):
            x[i, j] = x[i, j] * total[i] + A[(row + {number}) % 1024, j]
"""
# What grows, the smaller count, and the program for a count.
GROWING: list[tuple[str, int, Callable[[int], str]]] = [
    ("kernels", 4, lambda count: HEAD + repeat(PRODUCT, count)),
    ("reductions in one kernel", 20,
     lambda count: HEAD + ROW_START + repeat(ROW_STEP, count) + "        T.copy(x, C[row, 0])\n"),
]


def repeat(text: str, count: int) -> str:
    return "".join(text.format(number=number) for number in range(count))


def find_ptxas() -> str:
    folders = [f"{os.environ['CUDA_HOME']}/bin"] if "CUDA_HOME" in os.environ else []
    return shutil.which("ptxas", path=os.pathsep.join([*folders, os.environ["PATH"]])) or sys.exit("no ptxas")


class Timer:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.ptxas = options, scratch, find_ptxas()
        self.toolkit = str(Path(self.ptxas).resolve().parents[1])

    def measure(self, command: list[str]) -> tuple[float, float]:
        """Milliseconds with empty caches, and the peak megabytes of the largest process that the command starts."""
        with tempfile.TemporaryDirectory() as cache:
            variables = os.environ | {"TILELANG_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache, "CUDA_HOME": self.toolkit}
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawnp(command[0], command, variables), 0)
            seconds = usage.ru_utime + usage.ru_stime if self.options.cpu else time.perf_counter() - start
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return seconds * 1e3, usage.ru_maxrss / 1024

    def row(self, label: str, source: list[str], peers: list[list[str]]) -> tuple[float, float]:
        """Prints one, and returns the milliseconds of tirc and of ptxas."""
        tirc, ptx = [self.options.tirc, *source, "--arch", self.options.arch], str(self.scratch / "kernel.ptx")
        self.measure([*tirc, "-o", ptx])
        commands = [[*tirc, "-o", str(self.scratch / "kernel.o")],
                    [self.ptxas, "-arch", self.options.arch, ptx, "-o", str(self.scratch / "kernel.cubin")], *peers]
        # Interleaved, so that a change in the machine's load meets them all.
        rounds = [[self.measure(command) for command in commands] for _ in range(self.options.runs)]
        whole, alone, *others = (statistics.median(ms for ms, _ in column) for column in zip(*rounds, strict=True))
        megabytes = statistics.median(each[0][1] for each in rounds)
        beside = "".join(f" {other:11.0f} {other / whole:6.1f}" for other in others)
        print(f"{label:42} {whole:8.1f} {alone:9.1f} {whole / alone:6.2f} {megabytes:8.0f}{beside}", flush=True)
        return whole, alone

    def workload(self, work: Workload) -> None:
        script = str(Path(__file__).with_name("peer_compilers.py"))
        peers = PEERS if self.options.peers and work.entry in PEER_ENTRIES else ()
        self.row(work.name, tirc_arguments(work), [[self.options.peers, script, peer, work.name] for peer in peers])

    def scaling(self) -> None:
        source = self.scratch / "growing.py"
        for what, count, program in GROWING:
            times = []
            for size in (count, 10 * count):
                source.write_text(program(size))
                times.append(self.row(f"{size} {what}", [str(source)], []))
            whole, alone = (large / small for small, large in zip(*times, strict=True))
            print(f"{'  ten times the program takes':42} {whole:7.1f}x {alone:8.1f}x", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--arch", default="sm_90a")
    parser.add_argument("--runs", type=int, default=7, help="each figure is the median of this many (default 7)")
    parser.add_argument("--cpu", action="store_true", help="processor time, not wall time: for a busy machine")
    parser.add_argument("--peers", metavar="PYTHON", help="one that has TileLang and Triton, to time them too")
    parser.add_argument("parts", nargs="*", metavar="PART_OF_A_NAME")
    options = parser.parse_args()
    if options.peers and options.arch != "sm_90a":
        parser.error("the peers compile for sm_90a")

    chosen, scales = choose(WORKLOADS, options.parts), not options.parts or "scaling" in options.parts
    beside = "".join(f" {peer + ' ms':>11} {'ratio':>6}" for peer in PEERS if options.peers)
    print(f"{'workload':42} {'tirc ms':>8} {'ptxas ms':>9} {'ratio':>6} {'peak MB':>8}{beside}", flush=True)
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        timer = Timer(options, Path(scratch))
        for work in chosen:
            try:
                timer.workload(work)
            except (OSError, subprocess.CalledProcessError) as failure:
                print(f"{work.name:42} FAILED: {failure}")
                failed += 1
        if scales:
            timer.scaling()
    return 1 if failed or not (chosen or scales) else 0


if __name__ == "__main__":
    sys.exit(main())
