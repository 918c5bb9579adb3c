"""What a factory asks of its target. The answers are those of the architecture that is being compiled."""

from types import SimpleNamespace as _Names

import _tvmscript_primitives as _primitives


class Target:
    def __init__(self, target="cuda", host=None):
        self.kind, self.keys, self.host = _Names(name="cuda"), ["cuda", "gpu"], host
        arch, threads, shared_bytes, registers = _primitives.target_facts()
        self.attrs = {
            "arch": arch,
            "max_num_threads": threads,
            "max_threads_per_block": threads,
            "max_shared_memory_per_block": shared_bytes,
            "registers_per_block": registers,
            "thread_warp_size": 32,
        }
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
        return f"cuda -arch={self.arch}"


def cuda(*args, **kwargs):
    return Target()
