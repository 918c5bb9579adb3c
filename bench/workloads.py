"""The speed workloads. Run as a script, it compiles each to OUT/<name>.so.

Usage: workloads.py TIRC OUT [TUNED]    TUNED/<name>.json, where it exists, is passed as --config.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).parent / "kernels"
TUNED = Path(__file__).parent / "tuned"
FUSION_EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "fusion"


@dataclass(frozen=True)
class Workload:
    name: str
    file: str  # In KERNELS, unless it is absolute.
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


def _fusion(entry: str, suffix: str = "", **bindings: int) -> Workload:
    return Workload(entry + suffix, str(FUSION_EXAMPLES / f"{entry}.py"), entry, bindings, 1.0)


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

# The layers of an 8-billion-parameter Llama.
FUSIONS = [
    _fusion("gemm_bias_gelu", M=4096, N=14336, K=4096),
    _fusion("gated_mlp", M=4096, N=14336, K=4096),
    *(_fusion("int4_gemm", f"_m{m}", M=m, N=14336, K=4096) for m in (1, 16, 128)),
    _fusion("residual_rms_norm", M=8192, N=4096),
    _fusion("decode_attention", batch=8, kv_heads=8, group=4, seq=4096, dim=128),
]


def choose(workloads: list[Workload], parts: list[str]) -> list[Workload]:
    """Those whose names hold one of `parts`; all, if there are none."""
    return [work for work in workloads if not parts or any(part in work.name for part in parts)]


def tirc_arguments(work: Workload) -> list[str]:
    """The file, the entry and the bindings."""
    defines = [f"-D{name}={value!r}" for name, value in work.bindings.items()]
    return [str(KERNELS / work.file), "--entry", work.entry, *defines]


def build(tirc: str, out: Path, tuned: Path | None, workloads: list[Workload] = WORKLOADS) -> int:
    """Compile every workload, and return how many failed."""
    out.mkdir(parents=True, exist_ok=True)

    def fails(work: Workload) -> bool:
        library = out / f"{work.name}.so"
        library.unlink(missing_ok=True)
        command = [tirc, *tirc_arguments(work), "--arch", "sm_90a", "-o", str(library)]
        if tuned and (config := tuned / f"{work.name}.json").exists():
            command += ["--config", str(config)]
        return subprocess.run(command).returncode != 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = sum(pool.map(fails, workloads))
    print(f"{len(workloads) - failed} built, {failed} failed")
    return failed


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sys.exit(1 if build(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None) else 0)
