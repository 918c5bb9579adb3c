"""Time workloads with a dynamic M or sequence length against the same with a static one. Needs a GPU and PyTorch.

Usage: dynamic.py [--tirc PATH] [--tuned DIR] [PART_OF_A_NAME...]
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import peers
from race import checked, load, problem
from workloads import TUNED, WORKLOADS, Workload, build, choose

LEAST_RATIO = 0.97


@dataclass
class Dynamic:
    name: str

    def __repr__(self) -> str:
        return f"T.dynamic({self.name!r})"


def size_name(work: Workload) -> str:
    return next(name for name in ("M", "seq", "N") if name in work.bindings)


def with_dynamic_size(work: Workload) -> Workload:
    return replace(work, bindings=work.bindings | {size_name(work): Dynamic("size")})


def race(work: Workload, built: Path) -> float:
    """The dynamic kernel's speed over the static one's. A wrong result raises."""
    launches = {"static": load(built / "static" / f"{work.name}.so", work.entry),
                "dynamic": load(built / "dynamic" / f"{work.name}.so", work.entry, work.bindings[size_name(work)])}
    inputs, want, _ = problem(work)
    seconds = peers.compare({name: peers.rotate(launch, (*inputs, checked(launch, work, inputs, want)[0]))
                             for name, launch in launches.items()})
    ratio = seconds["static"] / seconds["dynamic"]
    print(f"{work.name:42} {seconds['static'] * 1e6:9.1f} {seconds['dynamic'] * 1e6:10.1f} {ratio:6.3f}", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--tuned", default=TUNED, type=Path, metavar="DIR")
    parser.add_argument("parts", nargs="*", metavar="PART_OF_A_NAME")
    options = parser.parse_args()

    chosen, short = choose(WORKLOADS, options.parts), 0
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder)
        build(options.tirc, built / "static", options.tuned, chosen)
        build(options.tirc, built / "dynamic", options.tuned, [with_dynamic_size(work) for work in chosen])
        print(f"{'workload':42} {'static us':>9} {'dynamic us':>10} {'speed':>6}")
        for work in chosen:
            try:
                short += race(work, built) < LEAST_RATIO
            except (OSError, RuntimeError) as failure:
                print(f"{work.name:42} FAILED: {failure}", flush=True)
                short += 1
    print(f"{short} of {len(chosen)} below {LEAST_RATIO} of their static speed")
    return 1 if short or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
