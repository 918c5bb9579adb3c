"""Time each kernel that a Python program calls, under tirc and under TileLang. Needs a GPU and PyTorch.

Usage: against_tilelang.py [--tilelang PYTHON] [--json FILE] [--keep FOLDER] [--tolerance X]
                           -- (SCRIPT | -m MODULE) [ARGUMENT...]

The program runs twice, unmodified. Under `python -m tirc`, each kernel that it calls is saved as a library. Under
TileLang, the first call of each kernel on each set of shapes is made on both, by turns, and their results are
compared. Calls are matched by where the program makes them.

The program's child processes are followed too, so `-m pytest -n 16` compiles in parallel. Timings take turns, but
other work on the GPU disturbs them: for figures to publish, run again without -n, from the caches.
"""

import argparse
import collections
import contextlib
import fcntl
import functools
import hashlib
import importlib.util
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

FLUSHED_BYTES = 128 << 20  # More than the L2 cache.
SAMPLES = 11
HEAD_START_CYCLES = 500_000  # The GPU idles while the host queues a call, so that the host's time does not count.

Call = Callable[..., Any]


def is_tensor(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].Tensor)


def as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, (list, tuple)) else [] if result is None else [result]


def describe(value: Any) -> str:
    if is_tensor(value):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}".replace(" ", "")
    return type(value).__name__


@contextlib.contextmanager
def poisoned_outputs() -> Iterator[None]:
    """What a kernel leaves unwritten is then the same under both compilers."""
    torch = sys.modules["torch"]
    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before[0], warn_only=before[1])


def microseconds(calls: list[Callable[[], object]], restore: Callable[[], None], is_on_gpu: bool) -> list[float]:
    """The median of each, from a cold L2 cache. In the simulator, that of one call by the clock."""
    torch = sys.modules["torch"]
    if not is_on_gpu:
        clock = [time.perf_counter()]
        for call in calls:
            call()
            clock.append(time.perf_counter())
        return [(last - first) * 1e6 for first, last in itertools.pairwise(clock)]
    flushed = torch.zeros(FLUSHED_BYTES // 4, device="cuda")
    events = [[[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(SAMPLES)] for _ in calls]
    for sample, index in itertools.product(range(SAMPLES), range(len(calls))):
        restore()
        flushed.sum()
        torch.cuda._sleep(HEAD_START_CYCLES)
        events[index][sample][0].record()
        calls[index]()
        events[index][sample][1].record()
    torch.cuda.synchronize()
    return [statistics.median(first.elapsed_time(last) for first, last in each) * 1e3 for each in events]


def measure(runs: list[Call], arguments: list[Any], written: list[int]) -> tuple[list[list[Any]], list[float]]:
    """What a call of each writes and returns, and their times. The arguments are left as they were."""
    before = {index: arguments[index].untyped_storage().clone() for index in written}

    def restore() -> None:
        for index, storage in before.items():
            arguments[index].untyped_storage().copy_(storage)

    results = []
    for run in runs:
        with poisoned_outputs():
            results.append(as_list(run(*arguments)) + [arguments[index].detach().clone() for index in written])
        restore()
    is_on_gpu = any(is_tensor(each) and each.is_cuda for each in arguments + results[0])
    times = microseconds([functools.partial(run, *arguments) for run in runs], restore, is_on_gpu)
    restore()
    return results, times


def difference(ours: Any, theirs: Any) -> float:
    """The largest, over the largest finite magnitude. It is infinite where only one has a NaN."""
    torch = sys.modules["torch"]
    if ours.dtype != theirs.dtype or "float4" in str(ours.dtype):
        ours, theirs = (each.contiguous().view(torch.uint8).flatten() for each in (ours, theirs))
    if ours.shape != theirs.shape:
        return float("inf")
    a, b = (each.to(torch.float64 if each.itemsize == 8 else torch.float32) for each in (ours, theirs))
    apart = torch.where((a == b) | a.isnan() & b.isnan(), 0, (a - b).abs().nan_to_num(torch.inf, torch.inf))
    if not apart.any():
        return 0.0
    return float(apart.max()) / max(float(b.nan_to_num(0, 0, 0).abs().max()), 1e-30)


@functools.cache  # An entry must outlive the functions that it binds.
def entry_of(library: Path) -> Any:
    return importlib.import_module("tirc.library").entries_of(library, library.read_bytes())[0]


def open_library(library: Path, inputs: list[str], outputs: list[str]) -> Call:
    """A kernel of tirc's, in a process where `tilelang` is TileLang."""
    compiler, callers = (importlib.import_module(name) for name in ("tirc.compiler", "tirc.outputs"))
    entry = entry_of(library)
    named = {each.name: each for each in entry.parameters}
    results = [named[name] for name in outputs]
    launch = entry.bind(results, compiler.architectures()[0])
    run: Call = callers.write_caller(entry.parameters, [named[name] for name in inputs], results, launch)
    return run


class Observer:
    """Lives in each process of the program, and sees each call of a kernel."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kernels: dict[str, list[object]] = collections.defaultdict(list)  # That each site has called.
        self._saved: set[object] = set()

    def first_call(self, kernel: object, arguments: tuple[Any, ...]) -> Path | None:
        """Names the call as the other run will. None if this site has called the kernel before, or a tuner calls it."""
        torch = sys.modules.get("torch")
        if torch is None or torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            return None
        lines = []
        for frame, line in traceback.walk_stack(None):
            module = frame.f_globals.get("__name__", "")
            if module.startswith(("tirc.autotune", "tilelang.autotuner")):
                return None
            is_launcher = frame.f_code.co_filename.endswith(("tirc/__main__.py", "runpy.py", "runpy>", __file__))
            if not is_launcher and module.partition(".")[0] not in ("tirc", "tilelang"):
                lines.append((os.path.basename(frame.f_code.co_filename), line))
        site = repr([os.environ.get("PYTEST_CURRENT_TEST"), lines[:3], *map(describe, arguments)])
        if kernel in self._kernels[site]:
            return None
        self._kernels[site].append(kernel)
        return self.folder / hashlib.sha256(f"{site} {len(self._kernels[site])}".encode()).hexdigest()

    def watch_tirc(self, module: Any) -> None:
        create = module.Kernel.__init__

        def create_watched(kernel: Any, *arguments: Any, **keywords: Any) -> None:
            create(kernel, *arguments, **keywords)
            run = kernel.run

            def watched(*inputs: Any) -> Any:
                key = kernel.request.key, *map(describe, inputs)
                if (path := self.first_call(kernel.request.key, inputs)) and key not in self._saved:
                    self._saved.add(key)
                    self._save(path, kernel, list(inputs))
                return run(*inputs)

            kernel.run = watched

        module.Kernel.__init__ = create_watched

    def _save(self, path: Path, kernel: Any, arguments: list[Any]) -> None:
        kernel.export_library(path.with_suffix(".so"))
        path.with_suffix(".json").write_text(sys.modules["tirc.recording"].of_request(kernel.request))
        call = {
            "kernel": kernel.request.name,
            "tensors": " ".join(describe(each) for each in arguments if is_tensor(each)),
            "source": hashlib.sha256(kernel.request.key.encode()).hexdigest(),
            "inputs": [each.name for each in kernel.inputs],
            "outputs": [kernel.params[index].name for index in kernel.out_idx],
            "written": [at for at, each in enumerate(kernel.inputs) if each.is_written and is_tensor(arguments[at])],
        }
        path.with_suffix(".call").write_text(json.dumps(call))

    def watch_tilelang(self, module: Any) -> None:
        adopt = module.JITKernel._set_adapter

        def adopt_watched(kernel: Any, adapter: Any) -> None:
            run, identity = adapter.func, kernel.prim_func.script()

            def watched(*inputs: Any, **keywords: Any) -> Any:
                if (path := self.first_call(identity, inputs)) and path.with_suffix(".call").exists():
                    self.compare(path, run, list(inputs))
                return run(*inputs, **keywords)

            adapter.func = watched
            adopt(kernel, adapter)

        module.JITKernel._set_adapter = adopt_watched

    def compare(self, path: Path, run: Call, arguments: list[Any]) -> None:
        call = json.loads(path.with_suffix(".call").read_text())
        runs = [open_library(path.with_suffix(".so"), call["inputs"], call["outputs"]), run]
        with open(self.folder / "turn", "w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            (ours, theirs), times = measure(runs, arguments, call["written"])
            apart = max(map(difference, ours, theirs), default=0.0) if len(ours) == len(theirs) else float("inf")
        path.with_suffix(".times").write_text(json.dumps({"tirc": times[0], "tilelang": times[1], "difference": apart}))


class AfterImport:
    """An import hook that passes one module, once it has run, to a function."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        execute = spec.loader.exec_module

        def execute_and_act(module: Any) -> None:
            execute(module)
            self._action(module)

        spec.loader.exec_module = execute_and_act
        return spec


def observe(compiler: str, folder: str) -> None:
    observer = Observer(Path(folder))
    if compiler == "tirc":
        sys.meta_path.insert(0, AfterImport("tirc.kernel", observer.watch_tirc))
    else:
        sys.meta_path.insert(0, AfterImport("tilelang.jit.kernel", observer.watch_tilelang))


def run_observed(compiler: str, command: list[str], folder: Path) -> int:
    """Python imports `sitecustomize` as it starts, in the program's children too."""
    (site := folder / compiler).mkdir()
    (site / "kernel_observer.py").symlink_to(os.path.abspath(__file__))
    if compiler == "tilelang" and (package := importlib.util.find_spec("tirc")):  # The other Python need not have it.
        (site / "tirc").symlink_to(os.path.dirname(package.origin or ""))
    text = f"import kernel_observer\nkernel_observer.observe({compiler!r}, {str(folder)!r})\n"
    (site / "sitecustomize.py").write_text(text)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, stdout=sys.stderr).returncode


def report(rows: list[dict[str, Any]], tolerance: float) -> bool:
    """Whether some kernel ran under both, and all that did agree."""
    print(f"{'kernel':40} {'tirc us':>9} {'TileLang us':>11} {'speed':>6} {'difference':>10}  tensors")
    for row in rows:
        times = f"{'not called under TileLang':>39}"
        if "tilelang" in row:
            speed = row["tilelang"] / row["tirc"]
            times = f"{row['tirc']:9.1f} {row['tilelang']:11.1f} {speed:6.2f} {row['difference']:10.1e}"
        mark = "  DIFFERENT" if row.get("difference", 0) > tolerance else ""
        print(f"{row['kernel'][:40]:40} {times}  {row['tensors'][:80]}{mark}")
    speeds = [row["tilelang"] / row["tirc"] for row in rows if "tilelang" in row]
    different = sum(row.get("difference", 0) > tolerance for row in rows)
    print(
        f"{len(speeds)} of {len(rows)} ran under both: geometric mean {statistics.geometric_mean(speeds or [1]):.3f}, "
        f"{sum(each < 0.9 for each in speeds)} below 0.9, {different} with different results"
    )
    return bool(speeds) and not different


def rows_in(folder: Path) -> list[dict[str, Any]]:
    """One for each kernel and set of shapes, even if several processes called it."""
    rows: dict[object, dict[str, Any]] = {}
    for path in sorted(folder.glob("*.call"), key=os.path.getmtime):
        call, times = json.loads(path.read_text()), path.with_suffix(".times")
        row = rows.setdefault((call["source"], call["tensors"]), {name: call[name] for name in ("kernel", "tensors")})
        if "tirc" not in row:
            row |= {"file": path.stem} | (json.loads(times.read_text()) if times.exists() else {})
    return list(rows.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tilelang", default=sys.executable, metavar="PYTHON", help="one that has TileLang (this one)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows here")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new one, for each row's library and recording")
    parser.add_argument("--tolerance", type=float, default=0.02, metavar="X", help="over the largest value (0.02)")
    parser.add_argument("program", nargs="+", help="what would follow `python`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = (options.keep or Path(name, "kernels")).absolute()
        folder.mkdir(parents=True)
        statuses = [
            run_observed("tirc", [sys.executable, "-m", "tirc", *options.program], folder),
            run_observed("tilelang", [options.tilelang, *options.program], folder),
        ]
        rows = rows_in(folder)
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    agree = report(rows, options.tolerance)
    if any(statuses):
        print("the program ended with status {} under tirc, and {} under TileLang".format(*statuses))
    return 0 if agree and not any(statuses) else 1


if __name__ == "__main__":
    sys.exit(main())
