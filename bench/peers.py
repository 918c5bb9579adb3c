"""GPU timing, and the library and Triton kernels that tirc is measured against.

Usage: python peers.py [errors] [gemm] [attention] [memory] [launch] [compile]   (default: all)

To time a kernel against its peers, add it to a table and pass the table to `compare`:

    calls = gemm_peers(4096, 4096, 4096) | {"mine": rotate(mine, gemm_inputs(4096, 4096, 4096))}
    seconds = compare(calls)
"""

import itertools
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
import triton
import triton_kernels
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton.tools.tensor_descriptor import TensorDescriptor

Call = Callable[[], object]
Calls = dict[str, Call]
Inputs = tuple[Tensor, ...]

GRAPH_SECONDS, REST_SECONDS, SUSTAINED_SECONDS = 0.003, 0.03, 0.5

GEMM_SHAPES = [(n, n, n) for n in (1024, 2048, 4096, 8192)] + [
    (8192, 8192, 1024), (4096, 14336, 4096), (128, 8192, 8192), (4000, 4104, 4040)]  # M, N, K


# Timing


def rotate(fn: Callable[..., object], inputs: Inputs) -> Call:
    """Bind `fn` to copies of `inputs`, used in turn, that together overflow L2 four times."""
    l2_bytes = torch.cuda.get_device_properties().L2_cache_size
    count = math.ceil(4 * l2_bytes / sum(t.nbytes for t in inputs))
    sets = itertools.cycle([inputs] + [tuple(t.clone() for t in inputs) for _ in range(count - 1)])
    return lambda: fn(*next(sets))


def _elapsed(call: Call, times: int = 1) -> float:
    """Mean GPU seconds of `times` back-to-back calls."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(200_000)  # Keeps the GPU busy while the host queues the work.
    start.record()
    for _ in range(times):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / times


def _capture(call: Call) -> tuple[torch.cuda.CUDAGraph, int]:
    """A graph of about GRAPH_SECONDS, and the number of calls in it."""
    _elapsed(call, 3)  # Compiles and warms up.
    repeats = max(1, round(GRAPH_SECONDS / _elapsed(call, 3)))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            call()
    return graph, repeats


def compare(calls: Calls, sustained: bool = False, rounds: int | None = None) -> dict[str, float]:
    """Median GPU seconds per call, from CUDA-graph replays interleaved round by round.

    By default a sample is one short graph after a rest, so mean power stays far below the limit.
    With `sustained`, samples run back to back at that limit, each long enough to average out the
    clock swings of the power controller.
    """
    graphs = {name: _capture(call) for name, call in calls.items()}
    once = {name: _elapsed(graph.replay, 2) for name, (graph, _) in graphs.items()}
    samples: dict[str, list[float]] = {name: [] for name in calls}
    order = list(calls)
    for _ in range(1 + (rounds or (5 if sustained else 15))):
        random.shuffle(order)  # No entry always inherits the same neighbour's clock state.
        for name in order:
            graph, repeats = graphs[name]
            time.sleep(0.0 if sustained else REST_SECONDS)
            replays = math.ceil(SUSTAINED_SECONDS / once[name]) if sustained else 1
            samples[name].append(_elapsed(graph.replay, replays) / repeats)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def host_cost(call: Call, batch: int = 200, rounds: int = 51) -> float:
    """Median host seconds per call, in batches too short to fill the launch queue."""
    samples = []
    for _ in range(rounds):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(batch):
            call()
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples)


def randn(*shape: int, dtype: torch.dtype = torch.float16) -> Tensor:
    return torch.randn(shape, device="cuda").to(dtype)


def relative_error(out: Tensor, reference: Tensor) -> float:
    return float((out.float() - reference.float()).norm() / reference.float().norm())


# Triton peers


def triton_matmul(a: Tensor, b: Tensor, c: Tensor, persistent: bool = True, stages: int = 4,
                  group: int = 16) -> None:
    """c = a @ b.T"""
    (m, k), n = a.shape, b.shape[0]
    bm, bn, bk = 128, 256, 64
    grid = triton.cdiv(m, bm) * triton.cdiv(n, bn)
    if persistent:
        grid = min(grid, torch.cuda.get_device_properties().multi_processor_count)
    blocks = ((a, [bm, bk]), (b, [bn, bk]), (c, [bm, bn // 2]))
    descriptors = [TensorDescriptor.from_tensor(t, block) for t, block in blocks]
    triton_kernels.matmul[(grid,)](*descriptors, m, n, k, bm, bn, bk, group, persistent, num_warps=8, num_stages=stages)


# Tables of peers


def gemm_inputs(m: int, n: int, k: int, dtype: torch.dtype = torch.float16,
                layout: str = "NT") -> Inputs:
    """Row-major A[m, k], B ([n, k] for NT, [k, n] for NN) and C[m, n]."""
    b_shape = (n, k) if layout == "NT" else (k, n)
    return randn(m, k, dtype=dtype), randn(*b_shape, dtype=dtype), randn(m, n, dtype=dtype)


def gemm_peers(m: int, n: int, k: int, dtype: torch.dtype = torch.float16) -> Calls:
    nn, nt = (gemm_inputs(m, n, k, dtype, layout) for layout in ("NN", "NT"))
    return {
        "cublas NN": rotate(lambda a, b, c: torch.matmul(a, b, out=c), nn),
        "cublas NT": rotate(lambda a, b, c: torch.matmul(a, b.T, out=c), nt),
        "triton NT": rotate(triton_matmul, nt),
    }


def fp8_gemm_peers(m: int, n: int, k: int) -> Calls:
    one = torch.ones((), device="cuda")

    def scaled_mm(fast: bool, a: Tensor, b: Tensor) -> Tensor:
        return torch._scaled_mm(a, b.T, one, one, out_dtype=torch.float16, use_fast_accum=fast)

    inputs = gemm_inputs(m, n, k, torch.float8_e4m3fn)[:2]
    return {"cublas": rotate(partial(scaled_mm, False), inputs),
            "cublas fast-accum": rotate(partial(scaled_mm, True), inputs)}


def attention_peers(batch: int, heads: int, seq: int, dim: int, causal: bool) -> Calls:
    def attend(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    qkv = tuple(randn(batch, heads, seq, dim) for _ in range(3))
    return {"cudnn": rotate(partial(attend, SDPBackend.CUDNN_ATTENTION), qkv),
            "flash": rotate(partial(attend, SDPBackend.FLASH_ATTENTION), qkv)}


def memory_peers(m: int = 16384, n: int = 8192) -> dict[str, tuple[int, Calls]]:
    """Operation -> (fewest bytes it must move, peers). Sizes: powers of two, far beyond L2."""
    x, z, y, w = randn(m, n), randn(m, n), randn(m, n), randn(n)
    square, vector = randn(m, m), randn(m)
    return {
        "copy": (2 * x.nbytes, {"torch": lambda: y.copy_(x)}),
        "add": (3 * x.nbytes, {"torch": lambda: torch.add(x, z, out=y)}),
        "softmax": (2 * x.nbytes, {
            "torch": lambda: torch.softmax(x, -1, out=y),
            "triton": lambda: triton_kernels.softmax[(m,)](x, y, n, num_warps=8)}),
        "rmsnorm": (2 * x.nbytes, {
            "torch": lambda: F.rms_norm(x, (n,), w, 1e-6),
            "triton": lambda: triton_kernels.rms_norm[(m,)](x, w, y, n, num_warps=8)}),
        "transpose": (2 * x.nbytes, {
            "torch": lambda: y.view(n, m).copy_(x.T),
            "triton": lambda: triton_kernels.transpose[(m // 64, n // 64)](x, y, m, n, 64)}),
        "gemv": (square.nbytes, {"cublas": lambda: torch.mv(square, vector)}),
    }


# Reports


def _print_rates(label: str, work: float, calls: Calls, sustained: bool = True) -> None:
    """Print microseconds and work / 1e12 per second: TFLOP/s or TB/s."""
    burst = compare(calls)
    loaded = compare(calls, sustained=True) if sustained else {}
    for name, seconds in burst.items():
        tail = f"  sustained {work / loaded[name] / 1e12:6.4g}" if loaded else ""
        print(f"{label:30} {name:18} {seconds * 1e6:8.1f} us {work / seconds / 1e12:6.4g}{tail}")


def report_errors() -> None:
    """Check the Triton peers against torch."""
    a, b, c = gemm_inputs(4000, 4104, 4040)
    triton_matmul(a, b, c)
    x, w = randn(256, 8192), randn(8192)
    softmax, norm, transposed = randn(256, 8192), randn(256, 8192), randn(8192, 256)
    triton_kernels.softmax[(256,)](x, softmax, 8192, num_warps=8)
    triton_kernels.rms_norm[(256,)](x, w, norm, 8192, num_warps=8)
    triton_kernels.transpose[(4, 128)](x, transposed, 256, 8192, 64)
    for name, out, reference in (
            ("matmul", c, a.double() @ b.double().T), ("softmax", softmax, x.double().softmax(-1)),
            ("rmsnorm", norm, F.rms_norm(x.double(), (8192,), w.double(), 1e-6)),
            ("transpose", transposed, x.T)):
        error = relative_error(out, reference)
        print(f"relative error, triton {name:10} {error:.1e}")
        assert error < 1e-3


def report_gemm() -> None:
    for (m, n, k), dtype in itertools.product(GEMM_SHAPES, (torch.float16, torch.bfloat16)):
        _print_rates(f"{m}x{n}x{k} {dtype}", 2 * m * n * k, gemm_peers(m, n, k, dtype))
    _print_rates("8192x8192x8192 e4m3", 2 * 8192**3, fp8_gemm_peers(8192, 8192, 8192))


def report_attention(batch: int = 4, heads: int = 32, seq: int = 4096) -> None:
    for dim, causal in itertools.product((128, 64), (False, True)):
        flops = (2 if causal else 4) * batch * heads * seq * seq * dim
        calls = attention_peers(batch, heads, seq, dim, causal)
        _print_rates(f"attention d={dim} causal={causal}", flops, calls)


def report_memory() -> None:
    for label, (moved, calls) in memory_peers().items():
        _print_rates(label, moved, calls, sustained=False)


def report_launch() -> None:
    x, y = randn(1, 128), randn(1, 128)
    a, b, c = gemm_inputs(128, 256, 64)
    calls: Calls = {
        "torch add": partial(torch.add, x, x, out=y),
        "torch matmul": partial(torch.matmul, a, b.T, out=c),
        "triton softmax": lambda: triton_kernels.softmax[(1,)](x, y, 128),
        "triton TMA matmul": partial(triton_matmul, a, b, c),
    }
    for name, call in calls.items():
        print(f"host cost, {name:18} {host_cost(call) * 1e6:6.2f} us")


def _print_first_calls(kernel: str) -> None:
    """Time a kernel's first call in this process, then a second specialisation of it."""
    a, b, c = gemm_inputs(4096, 4096, 4096)
    x, y = randn(16, 8192), randn(16, 8192)
    seconds = []
    for variant in (1, 2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        if kernel == "matmul":
            triton_matmul(a, b, c, group=8 * variant)
        else:
            triton_kernels.softmax[(16,)](x, y, 4096 * variant, num_warps=8)
        seconds.append(time.perf_counter() - start)
    print(f"triton compile, {kernel:8} first {seconds[0]:.3f} s, next {seconds[1]:.3f} s")


def report_compile() -> None:
    for kernel in ("matmul", "softmax"):
        script = f"import peers; peers._print_first_calls({kernel!r})"
        with tempfile.TemporaryDirectory() as cache:
            subprocess.run([sys.executable, "-c", script], cwd=os.path.dirname(__file__),
                           env=os.environ | {"TRITON_CACHE_DIR": cache}, check=True)


if __name__ == "__main__":
    reports = {"errors": report_errors, "gemm": report_gemm, "attention": report_attention,
               "memory": report_memory, "launch": report_launch, "compile": report_compile}
    print(torch.cuda.get_device_name(), "torch", torch.__version__, "triton", triton.__version__)
    for section in sys.argv[1:] or reports:
        reports[section]()
