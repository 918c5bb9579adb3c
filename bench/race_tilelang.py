"""Time tirc beside TileLang on the same source. Needs a GPU, PyTorch and nvcc, but not TileLang.

Usage: race_tilelang.py [--tirc PATH] [--tuned DIR] EXPORTED [PART_OF_A_NAME...]

EXPORTED is the folder that `peer_compilers.py export` wrote. Its libraries are built once, and kept there.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers
import torch
from race import checked, load, problem
from torch import Tensor
from workloads import TUNED, WORKLOADS, Workload, build, choose

NOISE = 0.01


def sources(exported: Path, work: Workload) -> list[Path]:
    return sorted(exported.glob(f"{work.name}.*.cu"))


def compile_source(source: Path) -> None:
    if not (library := source.with_suffix(".so")).exists():
        flags = json.loads(source.with_suffix(".json").read_text())["flags"]
        subprocess.run(["nvcc", "-std=c++20", "-w", "-gencode=arch=compute_90a,code=sm_90a", *flags, "--shared",
                        "-Xcompiler=-fPIC", f"-I{source.parent / 'include'}", source, "-lcuda", "-o", library])


def load_tilelang(library: Path) -> Callable[..., None]:
    module = ctypes.CDLL(str(library.resolve()))
    module.get_last_error.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status:
            raise RuntimeError(module.get_last_error().decode())

    def launch(*tensors: Tensor) -> None:
        pointers = [t.data_ptr() for t in tensors] + [torch.cuda.current_stream().cuda_stream]
        check(module.call(*map(ctypes.c_void_p, pointers)))

    check(module.init())
    return launch


def race(work: Workload, built: Path, exported: Path) -> float:
    """tirc's speed over that of TileLang's fastest right kernel."""
    inputs, want, _ = problem(work)
    rivals = {}
    for source in sources(exported, work):
        parameters = json.loads(source.with_suffix(".json").read_text())["parameters"]
        label = " ".join(f"{name}={value}" for name, value in parameters.items()) or "defaults"
        try:
            launch = load_tilelang(source.with_suffix(".so"))
            rivals[label] = peers.rotate(launch, (*inputs, checked(launch, work, inputs, want)[0]))
        except (OSError, RuntimeError) as failure:
            print(f"  TileLang with {label} is left out: {failure}")
    if not rivals:
        raise RuntimeError("no kernel of TileLang's runs")
    brief = peers.compare(rivals, rounds=3)
    best = min(brief, key=brief.__getitem__)
    launch = load(built / f"{work.name}.so", work.entry)
    ours = peers.rotate(launch, (*inputs, checked(launch, work, inputs, want)[0]))
    seconds = peers.compare({"tirc": ours, best: rivals[best]})
    ratio = seconds[best] / seconds["tirc"]
    print(f"{work.name:42} {seconds['tirc'] * 1e6:8.1f} {seconds[best] * 1e6:11.1f} {ratio:6.3f}  {best}", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--tuned", default=TUNED, type=Path, metavar="DIR")
    parser.add_argument("exported", type=Path, metavar="EXPORTED")
    parser.add_argument("parts", nargs="*", metavar="PART_OF_A_NAME")
    options = parser.parse_args()

    chosen, ratios = choose(WORKLOADS, options.parts), {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_source, [source for work in chosen for source in sources(options.exported, work)]))
    with tempfile.TemporaryDirectory() as built:
        build(options.tirc, Path(built), options.tuned, chosen)
        print(f"{'workload':42} {'tirc us':>8} {'TileLang us':>11} {'speed':>6}  TileLang's parameters")
        for work in chosen:
            try:
                ratios[work.name] = race(work, Path(built), options.exported)
            except (OSError, RuntimeError) as failure:
                print(f"{work.name:42} FAILED: {failure}", flush=True)
    short = [work for work in chosen if ratios.get(work.name, 0) < 1 - NOISE]
    mean = statistics.geometric_mean(ratios.values()) if ratios else 0
    print(f"{len(short)} of {len(chosen)} slower than TileLang; geometric mean of {len(ratios)} that ran {mean:.3f}")
    return 1 if short or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
