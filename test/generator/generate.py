#!/usr/bin/env python3
"""Write random valid programs as case files, and with --tirc run them. docs/testing.md has examples."""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import arithmetic_programs
import tilelang_programs
import tvmscript_programs
from program import Program, Values
from shrink import shrink

sys.path.append(str(Path(__file__).parent.parent / "cases"))
from run import Case, Failure

KINDS: dict[str, Callable[[int, random.Random], Program]] = {
    "tilelang": tilelang_programs.draw,
    "loops": partial(tilelang_programs.draw, starts=tilelang_programs.MAIN_LOOPS),
    "tvmscript": tvmscript_programs.draw,
    "arithmetic": arithmetic_programs.draw,
}
# With their weights under --once. Most passes run at -O3 alone, and the most on sm_90a.
ARCHITECTURES = {"sm_90a": 4, "sm_80": 2, "sm_100a": 2, "sm_120a": 1}
LEVELS = {"-O3": 5, "-O0": 1}
TOO_LARGE = re.compile(r"bytes of shared memory|note: '.*' takes \d+ bytes")


@dataclass
class Sample:
    program: Program
    expected: tuple[Values, Values] | None

    def failure(self, arch: str, level: str, options: argparse.Namespace) -> str:
        """What went wrong; empty if nothing did."""
        assert self.expected
        expected = self.expected

        class KnownCase(Case):
            def expect(self) -> tuple[Values, Values]:
                return expected

        skips_ptxas = options.device == "sim" and random.Random(self.program.seed).randrange(options.ptxas_every)
        flags = f"{level} --skip-ptxas" if skips_ptxas else level
        settings = argparse.Namespace(**{**vars(options), "arch": arch, "options": flags})
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "case.py")
            path.write_text(self.program.source())
            try:
                KnownCase(path, settings, Path(scratch)).check()
            except Failure as error:
                return str(error).replace(scratch, "")
        return ""


def generate(kind: str, seed: int) -> Sample:
    rng = random.Random(seed)
    while True:
        program = KINDS[kind](seed, rng)
        if (expected := program.expect()) and expected[1]:
            return Sample(program, expected)


def symptom(message: str) -> str:
    """The start of a message without its names and numbers, so that shrinking keeps to one fault."""
    error = re.search(r"error: (\w+ ?\w*)", message)
    return error[1] if error else re.sub(r"\w+\[.*", "", message.partition("\n")[0])


def settings_for(seed: int, options: argparse.Namespace) -> list[tuple[str, str]]:
    settings = [(arch, level) for level in options.level or LEVELS for arch in options.arch or ARCHITECTURES]
    weights = [ARCHITECTURES.get(arch, 1) * LEVELS[level] for arch, level in settings]
    return random.Random(f"setting {seed}").choices(settings, weights) if options.once else settings


def check(kind: str, sample: Sample, options: argparse.Namespace) -> str:
    """The outcome. Shrinks the sample's program if that is wanted."""
    seed = sample.program.seed
    for arch, level in settings_for(seed, options):
        if message := sample.failure(arch, level, options):
            break
    else:
        return "passed"
    # No optimisation may make a program too large, but the generator does not know what fits.
    if TOO_LARGE.search(message) and TOO_LARGE.search(sample.failure(arch, "-O0", options)):
        return "too large"
    print(f"FAIL {kind} {seed} {level} " + message.rstrip().replace("\n", "\n    "), flush=True)
    if options.shrink:
        sample.program = shrink(
            sample.program,
            lambda less: symptom(Sample(less, less.expect()).failure(arch, level, options)) == symptom(message),
        )
    return "failed"


def try_seed(seed: int, options: argparse.Namespace) -> str:
    """The outcome; empty if time is up."""
    if time.monotonic() > options.deadline:
        return ""
    kind = options.kind[seed % len(options.kind)]
    sample = generate(kind, seed)
    outcome = check(kind, sample, options) if options.tirc else "written"
    if options.out and outcome in ("failed", "written"):
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / f"{kind}_{seed}.py").write_text(sample.program.case())
    return outcome


def seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=seed_range, metavar="SEED[:END]")
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=["tilelang"], help="seeds take these in turn")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the cases here; with --tirc, those that fail")
    parser.add_argument("--tirc", metavar="PATH", help="run each with this tirc")
    parser.add_argument(
        "--batch", action="store_true", help="or with the tirc-batch that is beside it, which is faster"
    )
    parser.add_argument("--arch", nargs="+", help=f"on each of these (default {' '.join(ARCHITECTURES)})")
    parser.add_argument("-O", dest="level", action="append", type="-O{}".format, choices=LEVELS, help="(default both)")
    parser.add_argument("--once", action="store_true", help="run each in just one of those ways, chosen by its seed")
    parser.add_argument("--device", choices=["sim", "gpu"], default="sim")
    parser.add_argument("--ptxas-every", type=int, default=1, metavar="N", help="in the simulator, assemble one in N")
    parser.add_argument("--shrink", action="store_true", help="make each failing program smaller")
    parser.add_argument("--jobs", type=int, default=1, help="programs to try at once (default 1)")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no program after this long")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each run (default 300)")
    options = parser.parse_args()
    if not options.out and not options.tirc:
        parser.error("give --out, --tirc or both")
    if options.device == "gpu" and not options.arch:
        parser.error("--device gpu needs --arch, with the architectures that the GPU runs")

    options.deadline = time.monotonic() + 60 * options.minutes
    seeds = [seed for each in options.seeds for seed in each]
    with ProcessPoolExecutor(options.jobs) as workers:
        outcomes = Counter(filter(None, workers.map(partial(try_seed, options=options), seeds)))
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(outcomes["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
