"""A pytest plugin under which workers run side by side, but all stand still while one of them times a kernel.

Kernels are timed in the run under TileLang. A test that spends long on other things, such as its reference, is ended.
"""

import contextlib
import fcntl
import gc
import importlib
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
import tilelang
import torch
from untuned import Done

IS_TIMING = "tirc.stand_in" not in sys.modules
COMPILERS = "kernel_observer", "/tirc/", "/tvm", "importlib", *(tilelang.__path__ if IS_TIMING else ())
TICK_SECONDS = 0.2
MOST_SECONDS = 10
TRIES_FOR_MEMORY = 4
BYTES_WORTH_COLLECTING = 1 << 29


class Gpu:
    """A readers-writer lock between processes, which serves all waiting writers before it admits a reader."""

    def __init__(self) -> None:
        self._room, self._door = (Path(os.environ["OUTSIDE"], f"{name}.lock").open("w") for name in ("room", "door"))
        self.is_shared = False

    def share(self) -> None:
        fcntl.flock(self._door, fcntl.LOCK_EX)
        fcntl.flock(self._room, fcntl.LOCK_SH)
        fcntl.flock(self._door, fcntl.LOCK_UN)
        self.is_shared = True

    def leave(self) -> None:
        self.is_shared = False
        with contextlib.suppress(RuntimeError):
            torch.cuda.synchronize()
        fcntl.flock(self._room, fcntl.LOCK_UN)

    @contextlib.contextmanager
    def left(self) -> Iterator[None]:
        if not self.is_shared:
            yield
            return
        self.leave()
        try:
            yield
        finally:
            self.share()

    @contextlib.contextmanager
    def owned(self) -> Iterator[None]:
        with self.left():
            fcntl.flock(self._door, fcntl.LOCK_SH)
            fcntl.flock(self._room, fcntl.LOCK_EX)
            try:
                yield
            finally:
                self.leave()
                fcntl.flock(self._door, fcntl.LOCK_UN)


gpu = Gpu()


def pytest_configure() -> None:
    if IS_TIMING:
        # A compile takes seconds, during which no signal is handled.
        cache = importlib.import_module("tilelang.cache.kernel_cache").KernelCache
        cache.cached = gpu.left()(cache.cached)
        observer = sys.modules["kernel_observer"].Observer
        observer.compare = gpu.owned()(observer.compare)


def _is_inside(frame: FrameType | None, *names: str) -> bool:
    return any(name in each.f_code.co_filename for each, _ in traceback.walk_stack(frame) for name in names)


def _run_in_time(item: Any) -> None:
    spent = 0.0

    def tick(number: int, frame: FrameType | None) -> None:
        nonlocal spent
        if not gpu.is_shared or torch.cuda.is_current_stream_capturing():
            return
        spent += TICK_SECONDS * (not _is_inside(frame, "/tirc/"))
        if spent > MOST_SECONDS and not _is_inside(frame, *COMPILERS):
            raise Done
        if IS_TIMING:
            gpu.leave()
            gpu.share()

    signal.signal(signal.SIGALRM, tick)
    gpu.share()
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    try:
        type(item).runtest(item)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # pytest keeps the error, and its frames would keep their tensors.
        raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        gpu.leave()


def _release_memory() -> None:
    if torch.cuda.memory_allocated() > BYTES_WORTH_COLLECTING:
        gc.collect()
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except RuntimeError:
        os._exit(1)  # A kernel has faulted, and pytest starts another worker.


def _run(item: Any) -> None:
    """The other workers' tensors may fill the GPU's memory for a while."""
    for _ in range(TRIES_FOR_MEMORY - 1):
        with contextlib.suppress(torch.OutOfMemoryError):
            return _run_in_time(item)
        _release_memory()
        time.sleep(3)
    _run_in_time(item)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_call(item: Any) -> Any:
    torch.zeros(1, device="cuda")
    item.runtest = lambda: _run(item)
    yield
    _release_memory()
