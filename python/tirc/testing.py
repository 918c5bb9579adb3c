"""`tilelang.testing`. The simulator counts as a GPU of its architecture, so a kernel's tests run without one."""

import contextlib
import functools
import importlib.util
import operator
import random
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import cache, compiler


def _skip_unless(holds: bool, reason: str) -> Any:
    """A mark, which is also a decorator."""
    if importlib.util.find_spec("pytest") is None:
        return lambda function: function
    import pytest

    return pytest.mark.skipif(not holds, reason=reason)


class _Requirement:
    def __init__(self, holds: bool, reason: str) -> None:
        self._holds, self._reason = holds, reason

    def __call__(self, function: Any = None, **options: object) -> Any:
        return self if function is None else _skip_unless(self._holds, self._reason)(function)

    def marks(self, *options: object) -> list[Any]:
        return [_skip_unless(self._holds, self._reason)]


requires_cuda = requires_gpu = requires_cuda_or_cdna = _Requirement(True, "needs an NVIDIA GPU")
requires_rocm = requires_cdna = requires_gfx950 = requires_metal = requires_llvm = requires_ascend = _Requirement(
    False, "tirc compiles only for NVIDIA GPUs"
)
requires_cutedsl = _Requirement(False, "tirc has no CuTeDSL back end")


def requires_package(*names: str) -> Any:
    return _skip_unless(all(importlib.util.find_spec(name) for name in names), f"needs {', '.join(names)}")


def requires_cuda_compute_version(major_version: int, minor_version: int = 0, mode: str = "ge") -> Any:
    architecture = compiler.architectures()[0]
    present = divmod(int(re.sub(r"\D", "", architecture)), 10)
    holds = getattr(operator, mode)(present, (major_version, minor_version))
    return _skip_unless(holds, f"needs compute capability {mode} {major_version}.{minor_version}, not {architecture}")


requires_cuda_compute_version_ge = functools.partial(requires_cuda_compute_version, mode="ge")
requires_cuda_compute_version_gt = functools.partial(requires_cuda_compute_version, mode="gt")
requires_cuda_compute_version_eq = functools.partial(requires_cuda_compute_version, mode="eq")
requires_cuda_compute_version_le = functools.partial(requires_cuda_compute_version, mode="le")
requires_cuda_compute_version_lt = functools.partial(requires_cuda_compute_version, mode="lt")


def default_target_is_cutedsl() -> bool:
    return False


def main() -> None:
    """Runs pytest on the caller's file."""
    import pytest

    sys.exit(pytest.main([sys._getframe(1).f_code.co_filename, *sys.argv[1:]]))


def set_random_seed(seed: int = 42) -> None:
    random.seed(seed)
    if importlib.util.find_spec("numpy"):
        importlib.import_module("numpy").random.seed(seed)
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch").manual_seed(seed)


@contextlib.contextmanager
def without_kernel_cache() -> Iterator[None]:
    was_enabled, cache.is_enabled = cache.is_enabled, False
    try:
        yield
    finally:
        cache.is_enabled = was_enabled


def torch_assert_close(
    tensor_a: Any, tensor_b: Any, rtol: float = 1e-2, atol: float = 1e-3, max_mismatched_ratio: float = 0.001,
    verbose: bool = False, equal_nan: bool = True, check_device: bool = True, check_dtype: bool = True,
    **others: object,
) -> bool:  # fmt: skip
    """Like `torch.testing.assert_close`, but some of the elements may differ."""
    import torch

    for name, is_checked in ("shape", True), ("device", check_device), ("dtype", check_dtype):
        a, b = getattr(tensor_a, name), getattr(tensor_b, name)
        assert a == b or not is_checked, f"the tensors differ in {name}: {a} and {b}"
    is_exact_in_float = all(each.is_floating_point() and each.itemsize <= 4 for each in (tensor_a, tensor_b))
    wide = torch.float32 if is_exact_in_float else torch.float64
    a, b = tensor_a.to(wide), tensor_b.to(tensor_a.device, wide)
    wrong = ~torch.isclose(a, b, rtol=rtol, atol=atol, equal_nan=equal_nan)
    if (count := int(wrong.sum())) > int(a.numel() * max_mismatched_ratio):
        first = tuple(wrong.nonzero()[0].tolist())
        raise AssertionError(
            f"{count} of {a.numel()} elements are mismatched, more than {max_mismatched_ratio:.2%}; "
            f"at {first}, {a[first].item()} against {b[first].item()}"
        )
    return True


def process_func(func: Callable[..., float], name: str | None = None, /, **keywords: Any) -> None:
    print(f"{name or func.__module__}: {func(**keywords)}")


def regression(prefixes: Sequence[str] = ("regression_",), verbose: bool = True) -> None:
    """Calls the caller's functions of those names."""
    for name, function in sorted(sys._getframe(1).f_globals.items()):
        if name.startswith(tuple(prefixes)) and callable(function):
            function()
