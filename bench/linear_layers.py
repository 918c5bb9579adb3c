"""Time one function of a dynamic M for each linear layer of Llama 3 8B, beside cuBLAS. Needs a GPU and PyTorch.

Usage: linear_layers.py TIRC BUILT [RESULT.json]

Each is built from kernels/gemm.py with its default tiles. Without RESULT it only builds, which needs no GPU.
"""

import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

LAYERS = {"qkv": (6144, 4096), "output": (4096, 4096), "gate_up": (28672, 4096), "down": (4096, 14336)}  # N, K
TOKENS = [1, 2, 5, 8, 13, 16, 27, 32, 47, 64, 77, 100, 128, 173, 256, 301, 384, 512, 611, 777, 1000, 1024, 1333, 1536,
          2048, 2777, 3072, 4096, 5555, 8192]


def build_gemm(tirc: str, library: Path, bindings: dict[str, object], *options: str) -> Path:
    """C = A @ B.T in bfloat16."""
    values = {"dtype": '"bfloat16"', "out_dtype": '"bfloat16"', "trans_b": True} | bindings
    subprocess.run([tirc, str(Path(__file__).parent / "kernels/gemm.py"), "--arch", "sm_90a", "-o", str(library),
                    *options, *(f"-D{name}={value}" for name, value in values.items())], check=True)
    return library


def time_gemms(m: int, n: int, k: int, libraries: list[Path], *sizes: int, rounds: int = 3) -> dict[str, float]:
    """Seconds by each library's stem, and by "cuBLAS". A wrong result raises."""
    import peers
    import torch
    from race import load

    inputs = peers.randn(m, k, dtype=torch.bfloat16), peers.randn(n, k, dtype=torch.bfloat16)
    wanted = inputs[0] @ inputs[1].T
    out = torch.empty_like(wanted)
    launches = {library.stem: load(library, "gemm", *sizes) for library in libraries}
    for name, launch in launches.items():
        launch(*inputs, out.fill_(torch.nan))
        if not peers.relative_error(out, wanted) < 5e-3:
            raise RuntimeError(f"{name} is wrong at {m} x {n} x {k}")
    launches["cuBLAS"] = lambda a, b, c: torch.mm(a, b.T, out=c)
    next_inputs = peers.rotate(lambda *tensors: tensors, inputs)
    return peers.compare({name: partial(lambda f: f(*next_inputs(), out), launch)  # type: ignore[misc]
                          for name, launch in launches.items()}, rounds=rounds)


def main(tirc: str, built: str, result: str = "") -> None:
    Path(built).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        libraries = {name: pool.submit(build_gemm, tirc, Path(built, f"{name}.so"),
                                       {"M": 'T.dynamic("m")', "N": n, "K": k})
                     for name, (n, k) in LAYERS.items()}
    ratios: dict[str, dict[int, float]] = {}
    for name, (n, k) in LAYERS.items() if result else []:
        seconds = {m: time_gemms(m, n, k, [libraries[name].result()], m) for m in TOKENS}
        ratios[name] = {m: round(each["cuBLAS"] / each[name], 3) for m, each in seconds.items()}
        print(f"{name:8} mean {statistics.geometric_mean(ratios[name].values()):.3f},",
              f"least {min(ratios[name].values())}:",
              *(f"{m}:{ratio:.2f}" for m, ratio in ratios[name].items()), flush=True)
        Path(result).write_text(json.dumps(ratios, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) >= 3 else sys.exit(__doc__)
