"""A pytest plugin under which workers compile side by side, but take turns at the GPU while kernels are timed.

That is the run under TileLang. A test that spends long on other things, such as its reference, is ended.
"""

import contextlib
import fcntl
import importlib
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
import tilelang
import torch
from untuned import Done

IS_TIMING = "tirc.stand_in" not in sys.modules
COMPILERS = "kernel_observer", "/tirc/", "/tvm", "importlib", *(tilelang.__path__ if IS_TIMING else ())
TICK_SECONDS = 0.5
MOST_SECONDS = 4 if IS_TIMING else 10


class Turn:
    def __init__(self) -> None:
        self._lock = Path(os.environ["OUTSIDE"], "gpu.lock").open("w")
        self.is_held = False

    def take(self) -> None:
        if IS_TIMING:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self.is_held = True

    def give(self) -> None:
        if self.is_held:
            with contextlib.suppress(RuntimeError):
                torch.cuda.synchronize()
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            self.is_held = False


turn = Turn()


def pytest_configure() -> None:
    if not IS_TIMING:
        return
    cache = importlib.import_module("tilelang.cache.kernel_cache").KernelCache
    compile_kernel = cache.cached

    def out_of_turn(*arguments: object, **keywords: object) -> object:
        if not turn.is_held or threading.current_thread() is not threading.main_thread():
            return compile_kernel(*arguments, **keywords)
        turn.give()
        try:
            return compile_kernel(*arguments, **keywords)
        finally:
            turn.take()

    cache.cached = out_of_turn


def _is_inside(frame: FrameType | None, *names: str) -> bool:
    return any(name in each.f_code.co_filename for each, _ in traceback.walk_stack(frame) for name in names)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_call() -> Any:
    spent = 0.0

    def tick(number: int, frame: FrameType | None) -> None:
        nonlocal spent
        spent += TICK_SECONDS * (turn.is_held if IS_TIMING else not _is_inside(frame, "/tirc/"))
        if spent > MOST_SECONDS and not _is_inside(frame, *COMPILERS):
            raise Done

    torch.zeros(1, device="cuda")
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    turn.take()
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except RuntimeError:
        os._exit(1)  # A kernel has faulted, and pytest starts another worker.
    turn.give()
