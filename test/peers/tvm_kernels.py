"""The GPU kernels that TVM writes by hand. Their twins for the CPU, or NumPy, say what they must give."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from tvm_workloads import TARGET, Workload, on_cpu, te, tvm_module

decode, prefill = (tvm_module(f"relax.frontend.nn.llm._{stage}_kernels") for stage in ("decode", "prefill"))
generic, gpu = tvm_module("relax.backend.gpu_generic"), tvm_module("topi.gpu")

rng = np.random.default_rng(0)
ROTARY = [1, 1.0, 1e4, 0.125]  # Whether to rotate, the scale and base of the angles, and the scale of the scores.


def halves(*shape: int) -> Any:
    return (rng.integers(-8, 9, shape) / 4).astype(np.float16)


def integers(*values: int) -> Any:
    return np.array(values, np.int32)


def like_twin(function: Any, twin: Any, arguments: list[Any], written: list[int]) -> Workload:
    results = on_cpu(twin, arguments)
    return Workload(function, lambda: (dict(enumerate(arguments)), {place: results[place] for place in written}), 4e-3)


def paged_cache(heads: int) -> list[Any]:
    """Two sequences, of 37 and 9 tokens."""
    return [halves(4, 2, heads, 16, 64), integers(0, 3, 4), integers(2, 0, 3, 1), integers(5, 9), integers(0, 0)]


def results(rows: int, heads: int) -> list[Any]:
    return [np.zeros((rows, heads, 64), np.float16), np.zeros((rows, heads), np.float32)]


def decode_attention(heads: int) -> Workload:
    shape = 2, heads, 64, "float16", False, {}
    arguments = [halves(2, heads, 64), *paged_cache(2), integers(36, 8), *results(2, heads), *ROTARY]
    return like_twin(decode._attention_decode(*shape, TARGET), decode._attention_decode_cpu(*shape), arguments, [7, 8])


def paged_attention() -> Workload:
    shape = 1, 2, 64, "float16", False, {}
    arguments = [halves(25, 2, 64), integers(0, 20, 25), *paged_cache(1), integers(*range(25)), *results(25, 2), 1]
    function, twin = prefill._attention_prefill(*shape, TARGET), prefill._attention_prefill_cpu(*shape)
    return like_twin(function, twin, arguments + ROTARY, [8, 9])


def ragged_attention() -> Workload:
    shape = 1, 2, 64, 64, "float16", {}
    keys = [halves(46, 1, 64), halves(46, 1, 64), integers(0, 37, 46)]
    arguments = [
        halves(25, 2, 64),
        integers(0, 20, 25),
        *keys,
        integers(*range(25)),
        integers(0, 0),
        *results(25, 2),
        1,
    ]
    function, twin = prefill._attention_prefill_ragged(*shape, TARGET), prefill._attention_prefill_ragged_cpu(*shape)
    return like_twin(function, twin, arguments + ROTARY, [7, 8])


def row_scan() -> Workload:
    a = rng.integers(-9, 9, (2, 1300)).astype(np.int32)
    return Workload(generic.gpu_2d_continuous_cumsum(), lambda: ({0: a}, {1: a.cumsum(1, dtype=np.int32)}))


def sampling() -> Workload:
    weights, draws, rows = np.full((2, 1024), 1 / 1024, np.float32), np.float32([[0.1], [0.7], [0.9]]), [[0], [1], [0]]
    given = {0: weights, 1: draws, 2: np.array(rows, np.int64)}
    return Workload(generic.gpu_multinomial_from_uniform(), lambda: (given, {3: (draws * 1024).astype(np.int64)}))


def operator(compute: Callable[..., Any], reference: Callable[..., Any], *arrays: Any) -> Workload:
    inputs = [te.placeholder(array.shape, str(array.dtype), name) for name, array in zip("ABC", arrays, strict=False)]
    with TARGET:
        function = te.create_prim_func([*inputs, compute(*inputs)])
    return Workload(function, lambda: (dict(enumerate(arrays)), {len(arrays): reference(*arrays)}))


def scattered(a: Any, places: Any, updates: Any) -> Any:
    result = a.copy()
    np.add.at(result, places[0], updates)
    return result


ROWS = rng.permutation(3000).reshape(2, 1500).astype(np.float32)
KERNELS: dict[str, Callable[[], Workload]] = {
    "decode_attention": partial(decode_attention, 2),
    "grouped_decode_attention": partial(decode_attention, 8),
    "paged_attention": paged_attention,
    "ragged_attention": ragged_attention,
    "row_scan": row_scan,
    "sampling": sampling,
    "sort": partial(operator, gpu.sort, np.sort, ROWS),
    "argsort": partial(operator, partial(gpu.argsort, dtype="int64"), np.argsort, ROWS[:, :300]),
    "cumsum": partial(operator, partial(gpu.cumsum, axis=1), partial(np.cumsum, axis=1), ROWS),
    "search": partial(operator, gpu.searchsorted, np.searchsorted, np.sort(ROWS[0]), ROWS[1]),
    "scatter": partial(
        operator, partial(gpu.scatter_nd, mode="add"), scattered, ROWS, np.array([[1, 0, 1]], np.int64), ROWS[[0, 1, 1]]
    ),
}
