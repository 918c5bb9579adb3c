"""What a factory asks of its target. What the argument leaves open comes from the architecture being compiled."""

from types import SimpleNamespace as _Names

import _tvmscript_primitives as _primitives
from _native import _import_module


def _options(target):
    """Of a Target, a dict, or a text such as "cuda -arch=sm_80"."""
    if isinstance(target, Target):
        return {"kind": target.kind.name, **target.attrs}
    if isinstance(target, dict):
        return dict(target)
    if not isinstance(target, str):
        return {}
    kind, *flags = target.split()
    pairs = [flag.lstrip("-").partition("=") for flag in flags]
    options = {name: int(value) if value.isdigit() else value for name, _, value in pairs}
    return {"tag" if "/" in kind else "kind": kind, **options}


class Target:
    def __init__(self, target="cuda", host=None):
        options = _options(target)
        kind = options.pop("kind", "cuda")
        self.kind, self.host = _Names(name=kind), options.pop("host", host)
        self.keys = ["cuda", "gpu"] if kind == "cuda" else _import_module("tvm.target.kinds").keys
        arch, threads, shared_bytes, registers = _primitives.target_facts()
        self.attrs = {
            "arch": arch,
            "max_num_threads": threads,
            "max_threads_per_block": threads,
            "max_shared_memory_per_block": shared_bytes,
            "registers_per_block": registers,
            "thread_warp_size": 32,
        }
        if kind != "cuda":
            self.attrs = {name: getattr(_import_module("tvm.target.kinds"), name) for name in self.attrs}
        if "tag" in options:
            self.attrs["arch"] = _import_module("tvm.target.tags").arch
        self.attrs |= options
        for name, value in self.attrs.items():
            setattr(self, name, value)

    @staticmethod
    def current(allow_none=True):
        return Target()

    def with_host(self, host=None):
        return Target(self, host)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return False

    def __str__(self):
        return f"{self.kind.name} -arch={self.arch}"


def cuda(*args, **kwargs):
    return Target()
