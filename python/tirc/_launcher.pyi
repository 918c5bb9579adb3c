from collections.abc import Callable

def bind(entry: int, /) -> Callable[..., None]:
    """The function that calls the `library._Entry` at this address."""

def gpu() -> int:
    """The address of the process's one `tirc_device` for GPUs."""

def gpus() -> tuple[tuple[int, int, int], ...]:
    """Of each visible GPU: its compute capability's two parts, and its number of SMs."""
