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
SETTINGS = [(arch, level) for level in ("-O3", "-O0") for arch in ("sm_90a", "sm_80")]
ROTATION = SETTINGS + SETTINGS[:2] + SETTINGS[:1] * 3  # Most passes run at -O3 alone, and some on sm_90a alone.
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

        skips_ptxas = options.device == "sim" and self.program.seed % options.ptxas_every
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
    arch, level = ROTATION[seed % len(ROTATION)]
    if options.arch:
        return [(options.arch, "-O3")]
    if options.once:
        return [(arch, level)]
    return [each for each in SETTINGS if each[1] == level or not options.one_level]


def check(sample: Sample, options: argparse.Namespace) -> str:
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
    print(f"FAIL seed {seed} {level} " + message.rstrip().replace("\n", "\n    "), flush=True)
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
    sample = generate(options.kind, seed)
    outcome = check(sample, options) if options.tirc else "written"
    if options.out and outcome in ("failed", "written"):
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / f"{options.kind}_{seed}.py").write_text(sample.program.case())
    return outcome


def seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=seed_range, metavar="SEED[:END]")
    parser.add_argument("--kind", choices=KINDS, default="tilelang")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the cases here; with --tirc, those that fail")
    parser.add_argument("--tirc", metavar="PATH", help="run each on sm_80 and sm_90a, at -O3 and -O0")
    parser.add_argument("--once", action="store_true", help="run each in just one of those ways, chosen by its seed")
    parser.add_argument("--one-level", action="store_true", help="run each on both, at a level chosen by its seed")
    parser.add_argument("--arch", help="run each just once, at -O3 on this architecture")
    parser.add_argument("--device", choices=["sim", "gpu"], default="sim")
    parser.add_argument("--ptxas-every", type=int, default=1, metavar="N", help="in the simulator, assemble one in N")
    parser.add_argument("--shrink", action="store_true", help="make each failing program smaller")
    parser.add_argument("--jobs", type=int, default=1, help="programs to try at once (default 1)")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no program after this long")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each run (default 300)")
    options = parser.parse_args()
    if not options.out and not options.tirc:
        parser.error("give --out, --tirc or both")

    options.deadline = time.monotonic() + 60 * options.minutes
    seeds = [seed for each in options.seeds for seed in each]
    with ProcessPoolExecutor(options.jobs) as workers:
        outcomes = Counter(filter(None, workers.map(partial(try_seed, options=options), seeds)))
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(outcomes["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
