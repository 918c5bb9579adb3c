"""Removes each barrier, wait and fence from compiled kernels in turn, to see that the simulator notices.

A compiler may insert one that a given problem does not need, so some removals go unreported. They are listed. The test
fails if such a removal changes a result, or if no removal of some kind of instruction is ever reported.
"""

import argparse
import ctypes
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from conformance.case import encode, uniform
from devices import Array, Simulator, aligned_copy, pointer_to, words

ROOT = Path(__file__).parents[2]
SUBJECTS = [
    "examples/gemm/gemm.py -D M=128 -D N=256 -D K=640",
    "test/cases/tile/flash_attention_causal.py -D heads=1 -D length=256 -D dim=64",
    "bench/kernels/streaming.py --entry softmax -D M=4 -D N=1024",
    "bench/kernels/streaming.py --entry transpose -D M=64 -D N=128",
]
PTX_TYPES = {"float16": "f16", "bfloat16": "bf16", "float32": "f32"}
KINDS = (
    r"bar\.warp\.sync|bar(?:rier)?(?:\.cta)?\.sync|barrier\.cluster\.wait|fence\.proxy\.async|"
    r"cp\.async\.wait|cp\.async\.bulk\.wait|wgmma\.wait|mbarrier\.try_wait"
)
SYNCHRONIZATION = re.compile(rf"(?P<kind>{KINDS})[^\s;]*\s*(?P<first>[%\w]*)[^;\0]*;".encode())


def removals(library: bytes) -> Iterator[tuple[str, str, bytes]]:
    """Each kind, place and altered library. The simulator runs the PTX text that a library holds."""
    start = library.index(b".address_size")
    for match in SYNCHRONIZATION.finditer(library, start, library.index(b"\0", start)):
        kind = match["kind"].decode()
        instead = b"setp.eq.u32 %s, 0, 0;" % match["first"] if kind == "mbarrier.try_wait" else b""
        lines = re.findall(rb"\.loc\s+\d+ (\d+)", library[start : match.start()])
        place = f"'{' '.join(match[0].decode().split())[:60]}' of line {int(lines[-1]) if lines else 0}"
        yield kind, place, library[: match.start()] + instead.ljust(len(match[0])) + library[match.end() :]


def run(library: bytes, manifest: Path, architecture: str, seed: int) -> list[bytes] | None:
    """What the tensors hold afterwards, or None after a report."""
    simulator = Simulator(seed, architecture=architecture)
    tensors: list[Array] = []
    for index, parameter in enumerate(json.loads(manifest.read_text())["parameters"]):
        tensors.append(aligned_copy(encode(uniform(index, *parameter["shape"]), PTX_TYPES[parameter["type"]])))
        simulator.add(parameter["name"], tensors[-1], initialized=True)
    with tempfile.NamedTemporaryFile(suffix=".so", dir=manifest.parent, delete=False) as file:
        file.write(library)
    loaded = ctypes.CDLL(file.name)
    Path(file.name).unlink()
    arguments = words([tensor.ctypes.data for tensor in tensors], np.uint64)
    loaded.subject_set_device(simulator.handle)
    status = loaded.subject_packed(pointer_to(arguments), None)
    loaded.subject_set_device(None)
    assert not status or simulator.reports(), "the call was refused"
    return None if status else [tensor.tobytes() for tensor in tensors]


def examine(tirc: str, subject: str, architecture: str, tried: Counter[str], caught: Counter[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = [tirc, *subject.split(), "--arch", architecture, "--name", "subject", "-o"]
        for output in ("subject.so", "subject.ptx"):
            subprocess.run([*command, f"{folder}/{output}"], check=True, cwd=ROOT)
        library, manifest = Path(folder, "subject.so").read_bytes(), next(Path(folder).glob("*.json"))
        wanted = run(library, manifest, architecture, 0)
        assert wanted is not None, f"{subject} has a fault on {architecture}"
        passed = True
        for seed, (kind, place, altered) in enumerate(removals(library)):
            got = run(altered, manifest, architecture, seed)
            tried[kind] += 1
            caught[kind] += got is None
            if got is not None:
                verdict = "not needed" if got == wanted else "FAIL: unreported, yet the result changes without"
                print(f"{subject.split()[0]}, {architecture}: {verdict}: {place}")
                passed &= got == wanted
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tirc", type=Path)
    parser.add_argument("subjects", nargs="*", default=SUBJECTS, help="a file of static float tensors, and its options")
    options = parser.parse_args()
    tried: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    results = [
        examine(str(options.tirc.resolve()), subject, architecture, tried, caught)
        for subject in options.subjects
        for architecture in ("sm_80", "sm_90a")
    ]
    for kind in sorted(tried):
        print(f"{kind}: {caught[kind]} of {tried[kind]} removals reported")
    return 0 if tried and all(results) and all(caught[kind] for kind in tried) else 1


if __name__ == "__main__":
    sys.exit(main())
