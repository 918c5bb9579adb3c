"""`tvm.target.Target`, and the questions that programs ask of a target or of the machine."""

import contextvars
import functools
import os
import re
import sys
import types
from collections.abc import Callable
from typing import Any

from . import compiler, terms

_entered: contextvars.ContextVar[tuple["Target", ...]] = contextvars.ContextVar("targets", default=())


class Target(str):
    """Made from TVM's string or dict. One that names no architecture stands for the machine's."""

    def __new__(cls, target: Any = "cuda", host: object = None) -> "Target":
        if isinstance(target, dict):
            target = target["kind"] + (f" -arch={target['arch']}" if target.get("arch") else "")
        if target is None or target == "auto":
            target = cls.current() or "cuda"
        return super().__new__(cls, target)

    @staticmethod
    def current(allow_none: bool = True) -> "Target | None":
        if not _entered.get() and not allow_none:
            raise ValueError("no `with Target(...)` is open")
        return next(reversed(_entered.get()), None)

    @property
    def is_nvidia(self) -> bool:
        return self.startswith(("cu", "nv"))

    @property
    def kind(self) -> Any:
        return types.SimpleNamespace(name="cuda" if self.is_nvidia else self.split()[0])

    @property
    def keys(self) -> list[str]:
        return ["cuda", "gpu"] if self.is_nvidia else [self.kind.name]

    @property
    def arch(self) -> str:
        named = re.search(r"-arch=(\S+)", self)
        return named[1] if named else compiler.architectures()[0]

    @property
    def attrs(self) -> dict[str, Any]:
        """The architecture and its limits."""
        if not self.is_nvidia:
            return {}
        facts = compiler.evaluate(terms.apply("tvm.target.Target").attrs, self.arch)["value"]
        return dict(facts) | {"arch": self.arch}

    def with_host(self, host: object = None) -> "Target":
        return self

    def __enter__(self) -> "Target":
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])


def _capability(target: object) -> int:
    """As in sm_90; 0 for another maker's."""
    chosen = Target(target)
    return int(re.sub(r"\D", "", chosen.arch)) if chosen.is_nvidia else 0


def _is_within(capabilities: range, target: object = None) -> bool:
    return _capability(target) in capabilities


def _version_is_within(capabilities: range, compute_version: str) -> bool:
    return int(compute_version.replace(".", "")) in capabilities


def _from(first: int, end: int = sys.maxsize, ask: Callable[..., bool] = _is_within) -> Callable[..., bool]:
    return functools.partial(ask, range(first, end))


def determine_target(target: object = "auto", return_object: bool = False) -> Target:
    return Target(target)


def _is_kind(kind: str, target: object = None) -> bool:
    return bool(Target(target).kind.name == kind)


def _compute_version(target: object = None) -> str:
    return "{}.{}".format(*divmod(_capability(target), 10))


def _architecture(compute_version: str | tuple[int, int]) -> str:
    major, minor = map(int, compute_version.split(".")) if isinstance(compute_version, str) else compute_version
    return f"{major}{minor}{'a' if major >= 9 else ''}"


def _synchronize(device: object = None) -> None:
    if compiler.gpus() and "torch" in sys.modules:
        sys.modules["torch"].cuda.synchronize(device)


QUESTIONS: dict[str, object] = {
    "determine_target": determine_target,
    "target_is_volta": _from(70, 75),
    "target_is_turing": _from(75, 80),
    "target_is_ampere": _from(80, 90),
    "target_is_hopper": _from(90, 100),
    "target_is_sm100": _from(100, 120),
    "target_is_sm120": _from(120, 130),
    "target_has_ldmatrix": _from(75),
    "target_has_async_copy": _from(80),
    "target_has_stmatrix": lambda target, is_m16n8=False: _capability(target) >= (100 if is_m16n8 else 90),
    "target_has_bulk_copy": _from(90),
}
for _kind in "cuda hip rocm cdna rdna gfx950 metal".split():
    QUESTIONS[f"target_is_{_kind}"] = functools.partial(_is_kind, _kind)
    QUESTIONS[f"check_{_kind}_availability"] = functools.partial(bool, _kind == "cuda")

NVCC: dict[str, object] = {
    "get_target_compute_version": _compute_version,
    "get_target_arch": _architecture,
    "is_hopper": QUESTIONS["target_is_hopper"],
    **{f"have_{feature}": _from(90) for feature in ("tma", "pdl", "mbarrier")},
    **{
        f"have_{feature}": _from(first, ask=_version_is_within)
        for feature, first in {"fp16": 53, "int8": 60, "bf16": 80, "fp8": 89}.items()
    },
}

DEVICE: dict[str, object] = {
    "device_synchronize": _synchronize,
    "get_available_cpu_count": lambda: len(os.sched_getaffinity(0)),
    "get_max_dynamic_shared_memory": lambda device=None: Target("cuda").attrs["max_shared_memory_per_block"],
}
