"""Tune the workloads' tile parameters with `tirc tune`, and write OUT/<name>.json for each. Needs a GPU.

Usage: tune.py [--tirc PATH] [--out DIR] [PART_OF_A_NAME...]
"""

import argparse
import subprocess
import sys
from pathlib import Path

from workloads import FUSIONS, TUNED, WORKLOADS, Workload, choose, tirc_arguments

GEMM_TILES = "block_m,block_n,threads=(128,256,256),(256,128,256),(128,192,256),(128,128,256),(128,128,128)"
SPACES = {
    "gemm": [f"{GEMM_TILES},(128,64,256),(128,64,128),(64,128,128),(64,64,128)", "block_k=64,128", "stages=4,8"],
    "attention": ["block_q,threads=(64,128),(128,256),(192,384),(256,256)", "block_kv=64,128,256", "stages=2,3"],
    "add": ["cols,threads=(1024,128),(2048,128),(2048,256),(4096,256),(4096,512),(8192,256),(8192,1024)"],
    "softmax": ["threads=128,256,512,1024"],
    "rms_norm": ["threads=128,256,512,1024"],
    "transpose": ["side=64,128", "threads=128,256,512"],
    "gemv": ["rows=1,2,4,8", "cols,threads=(1024,128),(2048,256),(4096,256),(4096,512)"],
    "gemm_bias_gelu": [GEMM_TILES, "stages=3,6"],
    "gated_mlp": ["block_m,block_n=(128,128),(256,64),(128,112)", "block_k,stages=(64,3),(64,4),(32,8)"],
    "int4_gemm": ["block_n,threads=(64,128),(128,256)", "block_k=128,256,512", "stages=3,4,8"],
    "residual_rms_norm": ["rows=1,2", "threads=128,256,512"],
    "decode_attention": ["splits=1,2,4,8", "block_kv,stages=(64,3),(64,6),(128,2),(128,3)"],
}


def space(work: Workload) -> list[str]:
    rows = [f"block_m={max(8, work.bindings['M'])}"] if work.entry == "int4_gemm" else []
    return [f"--try={axis}" for axis in rows + SPACES[work.entry]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--out", default=TUNED, type=Path, metavar="DIR")
    parser.add_argument("parts", nargs="*", metavar="PART_OF_A_NAME")
    options = parser.parse_args()

    options.out.mkdir(parents=True, exist_ok=True)
    failed = 0
    for work in choose(WORKLOADS + FUSIONS, options.parts):
        print(work.name, flush=True)
        result = options.out / f"{work.name}.json"
        failed += subprocess.run([options.tirc, "tune", *tirc_arguments(work), *space(work), "-o", result]).returncode
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
