"""Checks the simulator on the conformance set: against a GPU with --gpu, or else against recorded results."""

import argparse
import hashlib
import json
import sys
from pathlib import Path

import numpy as np
from conformance import matrices, scalar, threads, tma
from conformance.case import Case
from devices import Array, Gpu, Simulator, SimulatorError

RECORD = Path(__file__).parent / "conformance" / "h100.json"


def all_cases() -> list[Case]:
    return [case for family in (scalar, threads, matrices, tma) for case in family.cases()]


def digest(result: Array) -> str:
    return hashlib.sha256(result.tobytes()).hexdigest()[:16]


def difference(case: Case, got: Array, wanted: Array) -> str:
    """Describes the first element that differs, if any does."""
    got, wanted = got.ravel(), wanted.ravel()
    if case.tolerance:
        agrees = np.abs(got - wanted) <= case.tolerance * np.maximum(1, np.abs(wanted))
    else:
        got, wanted = got.view(f"u{got.itemsize}"), wanted.view(f"u{got.itemsize}")
        agrees = got == wanted
    wrong = np.flatnonzero(~agrees)
    return f"{len(wrong)} differ; [{wrong[0]}] is {got[wrong[0]]}, not {wanted[wrong[0]]}" if len(wrong) else ""


def check(case: Case, seed: int, gpu: Gpu | None, record: dict[str, str]) -> str:
    try:
        got = Simulator(seed).run(case.launch)["out"]
    except SimulatorError as error:
        return str(error)
    if gpu:
        wanted = gpu.run(case.launch)["out"]
        if not case.tolerance:
            record[case.name] = digest(wanted)
        return difference(case, got, wanted)
    if case.reference is not None:
        return difference(case, got, case.reference)
    return "" if digest(got) == record.get(case.name) else "the result is not the recorded one"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="compare with this machine's GPU, which must be sm_90")
    parser.add_argument("--record", type=Path, help="with --gpu, write the digests of its results to this file")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    gpu = Gpu() if options.gpu else None
    record: dict[str, str] = {} if gpu else json.loads(RECORD.read_text())
    cases = [case for case in all_cases() if gpu or not case.tolerance or case.reference is not None]
    failures = 0
    for case in cases:
        if problem := check(case, options.seed, gpu, record):
            print(f"{case.name}: {problem}")
            failures += 1
    if gpu and options.record:
        options.record.write_text(json.dumps(record, indent=0) + "\n")
    print(f"{len(cases) - failures} of {len(cases)} cases agree")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
