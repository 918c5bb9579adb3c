#!/usr/bin/env python3
"""Run the example GEMM at square, ragged and dynamic shapes, and compare it with float64."""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

GEMM = Path(__file__).parents[2] / "examples/gemm/gemm.py"
TOLERANCE = {"float16": 4e-4, "bfloat16": 3e-3}  # A little above the rounding of the result.
SMALL_TILE = {"block_m": 64, "block_n": 64, "block_k": 32, "threads": 128}

Shape = tuple[int, int, int, str, dict[str, int]]  # M, N, K, the sizes that are dynamic, and other bindings.

# These run on two SMs, where blocks are persistent.
SMALL: list[Shape] = [
    (256, 512, 256, "", {}),
    (300, 264, 136, "", {}),
    (77, 45, 51, "", SMALL_TILE),
    (300, 264, 136, "M", {"stages": 4}),
    (200, 136, 72, "MNK", SMALL_TILE),
    (77, 45, 51, "MNK", SMALL_TILE),
    (70, 72, 0, "MNK", SMALL_TILE),
    (0, 72, 64, "MNK", SMALL_TILE),
    (192, 192, 96, "", {"block_m": 192, "block_n": 96, "block_k": 48, "threads": 384, "stages": 2}),
    (64, 256, 64, "", {"block_m": 64, "block_n": 256, "stages": 1}),
]
LARGE: list[Shape] = [
    (4096, 4096, 4096, "", {}),
    (4000, 4104, 4040, "", {}),
    (2001, 1999, 1003, "", {}),
    (4000, 4104, 1000, "MNK", {}),
    (2001, 1999, 1003, "MNK", {}),
    (3000, 2048, 1024, "M", SMALL_TILE),
]


def rounded(values: np.ndarray, dtype: str) -> np.ndarray:
    if dtype == "float16":
        return values.astype(np.float16)
    return (values.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)


def check(options: argparse.Namespace, arch: str, dtype: str, trans_b: bool, shape: Shape) -> bool:
    m, n, k, dynamic, extra = shape
    rng = np.random.default_rng(0)
    a, b = rounded(rng.standard_normal((m, k)), dtype), rounded(rng.standard_normal((k, n)), dtype)
    sizes = {name: f"T.dynamic('{name}')" if name in dynamic else size
             for name, size in zip("MNK", (m, n, k), strict=True)}
    bindings = sizes | extra | {"dtype": repr(dtype), "out_dtype": repr(dtype), "trans_b": trans_b}
    label = f"{arch} {dtype} {m}x{n}x{k} trans_b={trans_b} dynamic={dynamic or None} {extra or ''}"
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/a.npy", a)
        np.save(f"{folder}/b.npy", b.T if trans_b else b)
        command = [*options.wrapper.split(), options.tirc, "run", str(GEMM), "--arch", arch, "--device", options.device]
        command += ["--in", f"A={folder}/a.npy", "--in", f"B={folder}/b.npy", "--out", f"C={folder}/c.npy"]
        command += [f"-D{name}={value}" for name, value in bindings.items()]
        command += ["--limit", "num_sms=2"] if shape in SMALL else []
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            print(f"FAIL {label}\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
            return False
        got = np.load(f"{folder}/c.npy").astype(np.float64)
    want = a.astype(np.float64) @ b.astype(np.float64)
    error = float(np.linalg.norm(got - want)) / max(float(np.linalg.norm(want)), 1e-30)
    good = error < TOLERANCE[dtype] and np.allclose(got, want, rtol=8 * TOLERANCE[dtype], atol=1e-2)
    print(f"{'ok  ' if good else 'FAIL'} {label} error {error:.1e}", flush=True)
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tirc", default="build/bin/tirc")
    parser.add_argument("--device", choices=["sim", "gpu"], default="sim")
    parser.add_argument("--large", action="store_true", help="also sizes that only a GPU runs quickly")
    parser.add_argument("--wrapper", default="", help="a command to run tirc under, such as compute-sanitizer")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    forms = [("float16", False), ("bfloat16", True)]
    shapes = SMALL + LARGE * options.large
    runs = [(arch, *form, shape) for arch in ("sm_80", "sm_90a") for form in forms for shape in shapes]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda run: check(options, *run), runs))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
