"""Time the host's side of a warm call from Python. Needs a GPU and PyTorch.

Usage: python3 warm_calls.py for TileLang, and python3 -m tirc warm_calls.py for tirc.
"""

import statistics
import time
from collections.abc import Callable

import tilelang
import torch
from kernels.add import add, eager_add

LENGTH, ROUNDS, CALLS = 128, 51, 200


def microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) / CALLS * 1e6


def main() -> None:
    a, b, c = (torch.ones(LENGTH, device="cuda") for _ in range(3))
    factory = tilelang.jit(out_idx=[-1])(add)
    into, returning = tilelang.jit(add)(LENGTH), factory(LENGTH)
    calls: dict[str, Callable[[], object]] = {
        "kernel(a, b, c)": lambda: into(a, b, c),
        "kernel(a, b)": lambda: returning(a, b),
        "factory(n)(a, b)": lambda: factory(LENGTH)(a, b),
        "eager(a, b)": lambda: eager_add(a, b),
        "torch.add(a, b)": lambda: torch.add(a, b),
    }
    for name, call in calls.items():
        print(f"{name:18} {microseconds(call):5.1f} us")


if __name__ == "__main__":
    main()
