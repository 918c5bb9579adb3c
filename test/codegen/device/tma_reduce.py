"""Three blocks combine their tiles into each of three tensors, which clip them. Pass `gpu` to run it on one."""
# RUN: %python %s sim

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PROGRAM = Path(__file__).resolve().parent / "Inputs" / "tma_reduce.tir"
COMBINATIONS = {"Sum": np.sum, "Low": np.min, "High": np.max}

values = np.random.default_rng(0).integers(-99, 99, (4, 8, 64)).astype(np.float16)
with tempfile.TemporaryDirectory() as folder:
    np.save(f"{folder}/tiles", values[:3])
    np.save(f"{folder}/old", values[3, :6])
    command = ["tirc", "run", str(PROGRAM), "--arch=sm_90a", f"--device={sys.argv[1]}", "--in=X=tiles.npy"]
    for name in COMBINATIONS:
        command += [f"--in={name}=old.npy", f"--out={name}={name}.npy"]
    subprocess.run(command, cwd=folder, check=True)
    for name, combine in COMBINATIONS.items():
        np.testing.assert_array_equal(np.load(f"{folder}/{name}.npy"), combine(values[:, :6], axis=0))
