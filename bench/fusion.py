"""Check the kernels of examples/fusion, and time each beside PyTorch, eager and compiled. Needs a GPU.

Usage: fusion.py [--tirc PATH] [--tuned DIR] [--mode MODE] [PART_OF_A_NAME...]
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import peers
import torch
import torch.nn.functional as F
from peers import Calls, Inputs
from race import TOLERANCE, load
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from workloads import FUSIONS, TUNED, Workload, build, choose

GROUP = 128  # As in int4_gemm.py.
randn = partial(peers.randn, dtype=torch.bfloat16)


@dataclass
class Problem:
    inputs: Inputs
    plain: Callable[..., Any]  # PyTorch code for the same inputs, which gives a tensor or a tuple of them.
    # PyTorch's own fused operations, each with its inputs.
    special: dict[str, tuple[Callable[..., Any], Inputs]] = field(default_factory=dict)


def gemm_bias_gelu(M: int, N: int, K: int) -> Problem:
    def plain(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return F.gelu(F.linear(x, w, bias), approximate="tanh")

    def epilogue(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return torch._addmm_activation(bias, x, w.T, use_gelu=True)

    inputs = randn(M, K), randn(N, K) / K**0.5, randn(N)
    return Problem(inputs, plain, {"cublasLt epilogue": (epilogue, inputs)})


def gated_mlp(M: int, N: int, K: int) -> Problem:
    def plain(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
        return F.silu(F.linear(x, gate)) * F.linear(x, up)

    return Problem((randn(M, K), randn(N, K) / K**0.5, randn(N, K) / K**0.5), plain)


def int4_gemm(M: int, N: int, K: int) -> Problem:
    shifts = torch.arange(0, 32, 4, dtype=torch.int32, device="cuda")

    def unpack(packed: Tensor) -> Tensor:
        """The inverse of word_of and unpack in the kernel's file."""
        nibbles = (packed.unsqueeze(-1) >> shifts) & 15
        return nibbles.view(N, -1, 4, 4, 2, 4).permute(0, 1, 3, 5, 2, 4).reshape(N, K)

    def plain(x: Tensor, packed: Tensor, scale: Tensor) -> Tensor:
        weights = (unpack(packed) - 8).view(N, -1, GROUP).to(x.dtype) * scale.T.unsqueeze(-1)
        return F.linear(x, weights.view(N, K))

    def packed_mm(x: Tensor, tiles: Tensor, scales_and_zeros: Tensor) -> Tensor:
        return torch._weight_int4pack_mm(x, tiles, GROUP, scales_and_zeros)

    x, scale = randn(M, K), (randn(K // GROUP, N).abs() + 1) / 256
    packed = torch.randint(-2**31, 2**31 - 1, (N, K // 8), dtype=torch.int32, device="cuda")
    nibbles = unpack(packed)
    tiles = torch._convert_weight_to_int4pack((nibbles[:, ::2] << 4 | nibbles[:, 1::2]).to(torch.uint8), 8)
    special = packed_mm, (x, tiles, torch.stack([scale, torch.zeros_like(scale)], -1))
    return Problem((x, packed, scale), plain, {"int4pack_mm": special})


def residual_rms_norm(M: int, N: int) -> Problem:
    def plain(x: Tensor, residual: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
        total = x + residual
        return total, F.rms_norm(total, (N,), w, 1e-5)

    return Problem((randn(M, N), randn(M, N), randn(N)), plain)


def decode_attention(batch: int, kv_heads: int, group: int, seq: int, dim: int) -> Problem:
    def plain(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        one_token = q.view(batch, kv_heads * group, 1, dim)
        return F.scaled_dot_product_attention(one_token, k, v, enable_gqa=True).reshape(q.shape)

    def with_backend(backend: SDPBackend, *qkv: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return plain(*qkv)

    qkv = tuple(randn(batch, kv_heads, rows, dim) for rows in (group, seq, seq))
    backends = {"cudnn": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}
    ways = {name: partial(with_backend, backend) for name, backend in backends.items()}
    ways["heads as rows"] = F.scaled_dot_product_attention
    return Problem(qkv, plain, {name: (way, qkv) for name, way in ways.items()})


PROBLEMS: dict[str, Callable[..., Problem]] = {
    make.__name__: make for make in (gemm_bias_gelu, gated_mlp, int4_gemm, residual_rms_norm, decode_attention)}


def as_tuple(result: Any) -> Inputs:
    return result if isinstance(result, tuple) else (result,)


def check(name: str, got: Inputs, want: Inputs, tolerance: float) -> float:
    errors = [peers.relative_error(a, b) for a, b in zip(got, want, strict=True)]
    if not all(error < tolerance for error in errors):
        raise RuntimeError(f"{name} has relative errors {errors}")
    return max(errors)


def race(work: Workload, built: Path, mode: str) -> float:
    """tirc's speed over the fastest of PyTorch's ways. A wrong result raises."""
    problem = PROBLEMS[work.entry](**work.bindings)
    want = as_tuple(problem.plain(*(t.float() if t.is_floating_point() else t for t in problem.inputs)))
    outputs = tuple(torch.full(t.shape, torch.nan, dtype=torch.bfloat16, device="cuda") for t in want)
    launch = load(built / f"{work.name}.so", work.entry)
    launch(*problem.inputs, *outputs)
    error = check("tirc", outputs, want, TOLERANCE[torch.bfloat16])

    rivals = {"eager": (problem.plain, problem.inputs),
              "compiled": (torch.compile(problem.plain, dynamic=False, mode=mode), problem.inputs), **problem.special}
    calls: Calls = {"tirc": peers.rotate(launch, problem.inputs + outputs)}
    for name, (function, inputs) in rivals.items():
        check(name, as_tuple(function(*inputs)), want, 2 * TOLERANCE[torch.bfloat16])
        calls[name] = peers.rotate(function, inputs)
    seconds = peers.compare(calls)
    ratio = min(seconds[name] for name in rivals) / seconds["tirc"]
    times = ", ".join(f"{name} {time * 1e6:.1f}" for name, time in seconds.items())
    print(f"{work.name:18} {ratio:5.3f}x  error {error:.1e}  us: {times}", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--tuned", default=TUNED, type=Path, metavar="DIR")
    parser.add_argument("--mode", default="default", help="of torch.compile, such as max-autotune-no-cudagraphs")
    parser.add_argument("parts", nargs="*", metavar="PART_OF_A_NAME")
    options = parser.parse_args()

    chosen, ratios = choose(FUSIONS, options.parts), {}
    with tempfile.TemporaryDirectory() as built:
        build(options.tirc, Path(built), options.tuned, chosen)
        for work in chosen:
            try:
                ratios[work.name] = race(work, Path(built), options.mode)
            except (OSError, RuntimeError) as failure:
                print(f"{work.name:18} FAILED: {failure}", flush=True)
    short = [work for work in chosen if ratios.get(work.name, 0) < work.floor]
    mean = statistics.geometric_mean(ratios.values()) if ratios else 0
    print(f"{len(short)} of {len(chosen)} slower than PyTorch; geometric mean of the {len(ratios)} that ran {mean:.3f}")
    return 1 if short or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
