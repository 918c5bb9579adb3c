"""A pytest plugin under which the projects' benchmarks call each kernel once, with no tuning and no baselines.

Both compilers then get the same tiles: the kernel's defaults, or the middle one of its `@autotune` configurations.
Of each of TileOPs' benchmarks, three shapes are run at most.
"""

import collections
import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import pytest
import tilelang.autotuner
import tilelang.profiler
import torch
import triton.testing
from absent import Absent


class Done(Exception):
    """The test has called its kernels."""


def finish(*arguments: object, **keywords: object) -> None:
    raise Done


def _call_once(function: Callable[[], object], *arguments: object, **keywords: object) -> float:
    function()
    return 1.0


def _profile_once(profiler: Any, func: object = None, *others: object, input_tensors: Any = None, **_: object) -> float:
    if func is None:
        profiler.func(*(input_tensors or profiler._get_inputs()))
    return 1.0


def _middle_configuration(func: object = None, *, configs: Any, **options: object) -> Any:
    def decorate(kernel: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            signature = getattr(kernel, "signature", None) or inspect.signature(getattr(kernel, "func", kernel))
            given = {*list(signature.parameters)[: len(arguments)], *keywords}
            try:
                choices = list(configs(*arguments, **keywords) if callable(configs) else configs)
            except TypeError:
                choices = list(configs())
            chosen = {name: value for name, value in choices[len(choices) // 2].items() if name not in given}
            return kernel(*arguments, **chosen | keywords)

        vars(call)["compile"] = lambda *arguments, **keywords: kernel.compile(*arguments, **keywords)
        return call

    return decorate


def _run_operator(benchmark: object, operator: Any, *inputs: object) -> None:
    with torch.no_grad():
        operator(*inputs)
    raise Done


def _run_own_operators(benchmark: object, operators: dict[str, Any], *inputs: object, **options: object) -> None:
    for name, each in operators.items():
        if name.startswith("tileops"):
            operator, arguments = each if isinstance(each, tuple) else (each, inputs)
            with torch.no_grad():
                operator(*arguments)
    raise Done


def pytest_configure() -> None:
    packages = "fla flash_attn flash_attn_interface flag_gems fast_hadamard_transform helion"
    sys.meta_path.append(Absent(*packages.split()))  # type: ignore[arg-type]
    torch.testing.assert_close = lambda *arguments, **keywords: None
    triton.testing.do_bench = tilelang.profiler.do_bench = _call_once
    tilelang.profiler.Profiler.do_bench = _profile_once
    tilelang.autotune = tilelang.autotuner.autotune = _middle_configuration

    benchmark = importlib.import_module("benchmarks.benchmark_base").BenchmarkBase
    benchmark.compare, benchmark.profile = _run_own_operators, _run_operator
    baselines = "flaggems_op flashinfer_op vllm_op flaggems_group_norm compiled_reference assert_matches_reference"
    for name in baselines.split():
        setattr(importlib.import_module("benchmarks.baselines"), name, lambda *arguments, **keywords: mock.MagicMock())
    kernel = importlib.import_module("tileops.kernels.kernel_base").Kernel
    configure = kernel.init_config
    kernel.init_config = lambda self, config=None, tune=False: configure(self, config, False)
    kernel.autotune = lambda *arguments, **keywords: None


def _sample(name: str, shapes: list[Any], number: int) -> list[Any]:
    if "programs.py" in name:
        return shapes
    if "elementwise_manifest" in name or "unary_elementwise" in name:  # There are dozens, much alike.
        return [shapes[number % len(shapes)]]
    if ("pool2d_bench" in name or "pool2d_indices_bench" in name) and "adaptive" not in name:  # They need FlagGems.
        return []
    places = {0, len(shapes) // 2 if len(shapes) >= 8 else 0, len(shapes) - 1}
    return [shapes[place] for place in sorted(places)]


def pytest_collection_modifyitems(items: list[Any]) -> None:
    benchmarks = collections.defaultdict(list)
    for item in items:
        benchmarks[f"{item.path.name}::{item.originalname}"].append(item)
    items[:] = [item for number, each in enumerate(benchmarks.items()) for item in _sample(*each, number)]
    # The slowest to compile go first, and the rest are shuffled, so that large tensors seldom meet.
    items.sort(key=lambda item: (item.originalname not in ("test_flash_qla", "test_mamba"),
                                 hashlib.sha256(item.name.encode()).digest()))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call() -> Any:
    outcome = yield
    if outcome.excinfo and isinstance(outcome.excinfo[1], Done):
        outcome.force_result(None)
