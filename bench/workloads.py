"""The speed workloads. Run as a script, it compiles each to OUT/<name>.so.

Usage: workloads.py TIRC OUT [TUNED]    TUNED/<name>.json, where it exists, is passed as --config.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).parent / "kernels"


@dataclass(frozen=True)
class Workload:
    name: str
    file: str
    entry: str
    bindings: dict[str, Any]
    floor: float  # The least acceptable speed, as a ratio to the fastest peer.


def _gemm(m: int, n: int, k: int, floor: float, dtype: str = "float16", trans_b: bool = False) -> Workload:
    out_dtype = "float16" if dtype.startswith("float8") else dtype
    bindings = {"M": m, "N": n, "K": k, "dtype": dtype, "out_dtype": out_dtype, "trans_b": trans_b}
    return Workload(f"gemm_{m}x{n}x{k}_{dtype}_{'nt' if trans_b else 'nn'}", "gemm.py", "gemm", bindings, floor)


def _attention(dim: int, causal: bool) -> Workload:
    bindings = {"batch": 4, "heads": 32, "seq": 4096, "dim": dim, "causal": causal}
    return Workload(f"attention_d{dim}{'_causal' * causal}", "attention.py", "attention", bindings, 0.97)


def _streaming(entry: str, **bindings: int) -> Workload:
    return Workload(entry, "streaming.py", entry, bindings, 0.98)


WORKLOADS = [
    _gemm(1024, 1024, 1024, 0.95),
    _gemm(2048, 2048, 2048, 0.98),
    _gemm(4096, 4096, 4096, 0.99),
    _gemm(4096, 4096, 4096, 0.99, trans_b=True),
    _gemm(8192, 8192, 8192, 0.99, "bfloat16", trans_b=True),
    _gemm(8192, 8192, 1024, 0.99),
    _gemm(4096, 14336, 4096, 0.99, "bfloat16", trans_b=True),
    _gemm(128, 8192, 8192, 0.95, trans_b=True),
    _gemm(4000, 4104, 4040, 0.95, trans_b=True),
    _gemm(8192, 8192, 8192, 0.98, "float8_e4m3fn", trans_b=True),
    *(_attention(dim, causal) for dim in (128, 64) for causal in (False, True)),
    _streaming("add", N=16384 * 8192),
    _streaming("softmax", M=16384, N=8192),
    _streaming("rms_norm", M=16384, N=8192),
    _streaming("transpose", M=16384, N=8192),
    _streaming("gemv", M=16384, N=16384),
]


def tirc_arguments(work: Workload) -> list[str]:
    """The file, the entry and the bindings."""
    defines = [f"-D{name}={value!r}" for name, value in work.bindings.items()]
    return [str(KERNELS / work.file), "--entry", work.entry, *defines]


def build(tirc: str, out: Path, tuned: Path | None) -> int:
    """Compile every workload, and return how many failed."""
    out.mkdir(parents=True, exist_ok=True)
    failed = 0
    for work in WORKLOADS:
        library = out / f"{work.name}.so"
        library.unlink(missing_ok=True)
        command = [tirc, *tirc_arguments(work), "--arch", "sm_90a", "-o", str(library)]
        if tuned and (config := tuned / f"{work.name}.json").exists():
            command += ["--config", str(config)]
        failed += subprocess.run(command).returncode != 0
    print(f"{len(WORKLOADS) - failed} built, {failed} failed")
    return failed


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sys.exit(1 if build(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None) else 0)
