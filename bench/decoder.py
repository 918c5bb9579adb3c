"""Check the layer of examples/decoder against PyTorch, and time it beside torch.compile. Needs a GPU.

Usage: decoder.py [--mode MODE] [--kernels] LIBDECODER.so [TOKENS...]
"""

import argparse
import ctypes
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import peers
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

HEADS, KV_HEADS, DIM, HIDDEN, MLP = 32, 8, 128, 4096, 14336  # As in the example's CMakeLists.txt.
TOLERANCE = 1e-2
randn = partial(peers.randn, dtype=torch.bfloat16)


class Weights(NamedTuple):
    """In the order of DecoderWeights."""

    attention_gain: Tensor
    qkv: Tensor
    output: Tensor
    mlp_gain: Tensor
    gate: Tensor
    up: Tensor
    down: Tensor
    cos: Tensor
    sin: Tensor


def random_weights(tokens: int) -> Weights:
    def matrix(outputs: int, inputs: int) -> Tensor:
        return randn(outputs, inputs) / inputs**0.5

    angles = torch.outer(torch.arange(tokens), 500000.0 ** (-torch.arange(0, DIM, 2) / DIM)).cuda()
    return Weights(1 + randn(HIDDEN) / 8, matrix((HEADS + 2 * KV_HEADS) * DIM, HIDDEN), matrix(HIDDEN, HIDDEN),
                   1 + randn(HIDDEN) / 8, matrix(MLP, HIDDEN), matrix(MLP, HIDDEN), matrix(HIDDEN, MLP),
                   angles.cos(), angles.sin())


def layer(x: Tensor, w: Weights) -> Tensor:
    def rotate(heads: Tensor) -> Tensor:
        low, high = heads.float().chunk(2, -1)
        cos, sin = w.cos[:, None], w.sin[:, None]
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1).to(x.dtype)

    qkv = F.linear(F.rms_norm(x, (HIDDEN,), w.attention_gain, 1e-5), w.qkv).view(x.shape[0], -1, DIM)
    q, k, v = qkv.split([HEADS, KV_HEADS, KV_HEADS], 1)
    q, k, v = (t.transpose(0, 1)[None] for t in (rotate(q), rotate(k), v))
    mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    x = x + F.linear(mixed[0].transpose(0, 1).flatten(1), w.output)
    normal = F.rms_norm(x, (HIDDEN,), w.mlp_gain, 1e-5)
    return x + F.linear(F.silu(F.linear(normal, w.gate)) * F.linear(normal, w.up), w.down)


def tirc_layer(library: ctypes.CDLL, x: Tensor, w: Weights) -> Callable[[], Tensor]:
    tokens = ctypes.c_int64(len(x))
    library.decoder_scratch_bytes.restype = ctypes.c_size_t
    library.decoder_forward.restype = ctypes.c_char_p
    scratch = torch.empty(library.decoder_scratch_bytes(tokens), dtype=torch.uint8, device="cuda")
    y = torch.full_like(x, torch.nan)
    weights = (ctypes.c_void_p * len(w))(*(t.data_ptr() for t in w))

    def call() -> Tensor:
        x_at, y_at, scratch_at = (ctypes.c_void_p(t.data_ptr()) for t in (x, y, scratch))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        if problem := library.decoder_forward(weights, x_at, y_at, tokens, scratch_at, stream):
            raise RuntimeError(problem.decode())
        return y

    return call


def print_kernels(call: peers.Call) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
        torch.cuda.synchronize()
    for event in profile.events():
        if event.device_time > 0:
            print(f"    {event.device_time:7.1f} us  {event.name[:70]}")


def race(library: ctypes.CDLL, tokens: int, mode: str, show_kernels: bool) -> float:
    """tirc's speed over torch.compile's, each replayed as a CUDA graph. A wrong result raises."""
    x, w = randn(tokens, HIDDEN), random_weights(tokens)
    want = layer(x.float(), Weights(*(t.float() for t in w)))
    calls: dict[str, Callable[[], Tensor]] = {
        "tirc": tirc_layer(library, x, w), "eager": partial(layer, x, w),
        "compiled": partial(torch.compile(layer, dynamic=False, mode=mode), x, w)}
    # cuDNN has PyTorch's fastest attention on Hopper.
    with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION], set_priority=True):
        errors = {name: peers.relative_error(call(), want) for name, call in calls.items()}
        if not all(error < TOLERANCE for error in errors.values()):
            raise RuntimeError(f"relative errors {errors}")
        seconds = peers.compare(dict(calls))
        ratio = min(seconds["compiled"], seconds["eager"]) / seconds["tirc"]
        figures = ", ".join(f"{name} {seconds[name] * 1e6:.0f} us (error {errors[name]:.1e})" for name in calls)
        print(f"{tokens:5} tokens {ratio:5.3f}x  {figures}", flush=True)
        for name in ("tirc", "compiled") if show_kernels else ():
            print_kernels(calls[name])
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mode", default="default", help="of torch.compile")
    parser.add_argument("--kernels", action="store_true", help="also print the time of each kernel")
    parser.add_argument("library", type=Path)
    parser.add_argument("tokens", type=int, nargs="*", default=[4096, 2048, 1000, 256])
    options = parser.parse_args()
    library = ctypes.CDLL(str(options.library.resolve()))
    return int(min(race(library, tokens, options.mode, options.kernels) for tokens in options.tokens) < 1)


if __name__ == "__main__":
    sys.exit(main())
