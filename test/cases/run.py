#!/usr/bin/env python3
"""Run tirc on case files and check what it does. README.md describes the format."""

import argparse
import ast
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from batch import batch_of

KEYS = {"what", "args", "arch", "rejects", "tolerance", "error", "fault", "compiles"}
FOLDER = Path(__file__).resolve().parent  # tirc runs here, so that a header's paths do not depend on the caller's.


class Failure(Exception):
    """A case did not behave as its header says."""


def compare(name: str, got: np.ndarray, want: np.ndarray, tolerance: float) -> None:
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        raise Failure(f"{name} is {got.dtype}{got.shape}, want {want.dtype}{want.shape}")
    good = (got == want) | (np.isnan(got) & np.isnan(want))
    if tolerance:
        finite = np.isfinite(want)
        target = np.where(finite, want, 0).astype(np.float64)
        good |= finite & (np.abs(got - target) <= tolerance * np.abs(target).max(initial=1))
    if not good.all():
        at = tuple(np.argwhere(~good)[0].tolist())
        raise Failure(f"{name}{list(at)} is {got[at]}, want {want[at]} ({(~good).sum()} of {good.size} differ)")


class Case:
    """One case file, with the options it runs under and a scratch directory."""

    def __init__(self, path: Path, options: argparse.Namespace, scratch: Path) -> None:
        self.path, self.options, self.scratch = path.absolute(), options, scratch.absolute()
        self.deadline = time.monotonic() + options.timeout
        self.source = path.read_text()
        self.header: dict[str, list[str]] = {}
        for line in self.source.splitlines():
            if not line.startswith("#"):
                break
            key, _, value = line[1:].strip().partition(":")
            if key not in KEYS:
                raise Failure(f"unknown header line: {line}")
            self.header.setdefault(key, []).append(value.strip())

    def words(self, key: str) -> list[str]:
        return shlex.split(" ".join(self.header.get(key, [])))

    def execute(self, command: list[str], timeout: float) -> tuple[int, str]:
        """The exit status and stderr."""
        if self.options.batch and command[1] == "run":
            return batch_of(f"{command[0]}-batch", FOLDER).run(command[1:], timeout)
        done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True, errors="replace", timeout=timeout)
        return done.returncode, done.stderr

    def tirc(self, verb: list[str], arch: str, extra: list[str], status: int) -> str:
        """Run tirc, insist on an exit status, and return stderr with the case's path spelled FILE."""
        program = Path(shutil.which(self.options.tirc) or self.options.tirc).absolute()
        command = [str(program), *verb, str(self.path), *self.words("args"), "--arch", arch, *extra]
        command += shlex.split(self.options.options)
        left = max(0.0, self.deadline - time.monotonic())
        try:
            code, stderr = self.execute(command, left)
        except subprocess.TimeoutExpired:
            raise Failure(f"timed out after {self.options.timeout:g} s") from None
        except OSError as error:
            raise Failure(f"cannot run {self.options.tirc}: {error.strerror}") from None
        if code != status:
            outcome = f"killed by signal {-code}" if code < 0 else f"exit {code}, want {status}"
            raise Failure(f"{outcome}\n{stderr[-2000:]}")
        # Otherwise a word in the file's name could stand in for a word of the message.
        return stderr.replace(str(self.path), "FILE").replace(self.path.name, "FILE")

    def compile(self, arch: str, status: int) -> str:
        cubin = self.scratch / f"{arch}.cubin"
        stderr = self.tirc([], arch, ["--emit", "cubin", "-o", str(cubin)], status)
        if status == 0 and not (cubin.is_file() and cubin.read_bytes().startswith(b"\x7fELF")):
            raise Failure("no cubin was written")
        return stderr

    def check_refused(self, arch: str) -> None:
        stderr = self.compile(arch, status=1)
        marked = [f"FILE:{n}:" for n, line in enumerate(self.source.splitlines(), 1) if line.endswith("# <- here")]
        missing = [text for text in self.header["error"] + marked if text.lower() not in stderr.lower()]
        if missing:
            raise Failure(f"stderr lacks {missing}\n{stderr[-2000:]}")

    def expect(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Execute the file's expect() and nothing else in it."""
        tree = ast.parse(self.source, str(self.path))
        tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == "expect"]
        scope: dict[str, Any] = {}
        exec(compile(tree, str(self.path), "exec"), scope)
        inputs, outputs = scope["expect"](np, np.random.default_rng(0))
        if not outputs:
            raise Failure("expect() names no output")
        return inputs, outputs

    def check_run(self, arch: str) -> None:
        inputs, outputs = self.expect()
        faults = self.header.get("fault", [])
        extra = ["--device", "sim" if faults else self.options.device]
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                np.save(file := self.scratch / f"in.{name}.npy", value.copy(order="C"))
                value = file
            extra += ["--in", f"{name}={value}"]
        results = {name: self.scratch / f"out.{arch}.{name}.npy" for name in outputs}
        for name, file in results.items():
            extra += ["--out", f"{name}={file}"]
        if faults:
            self.compile(arch, status=0)
            stderr = self.tirc(["run"], arch, extra, status=1)
            if not all(re.search(rf"error:.*\b{re.escape(text)}", stderr, re.IGNORECASE) for text in faults):
                raise Failure(f"stderr lacks {faults}\n{stderr[-2000:]}")
            return
        self.tirc(["run"], arch, extra, status=0)
        for name, want in outputs.items():
            compare(name, np.load(results[name]), want, float(self.header.get("tolerance", ["0"])[0]))

    def check(self) -> bool:
        """Check each architecture in turn; False when --arch leaves none to check."""
        only, rejects = self.options.arch, self.words("rejects")
        archs = self.words("arch") or ([only] if only else ["sm_80", "sm_90a"])
        archs = [arch for arch in dict.fromkeys(rejects + archs) if only in (None, arch)]
        for arch in archs:
            try:
                if arch in rejects or ("error" in self.header and not rejects):
                    self.check_refused(arch)
                elif "compiles" in self.header:
                    self.compile(arch, status=0)
                else:
                    self.check_run(arch)
            except Failure as failure:
                raise Failure(f"{arch}: {failure}") from None
        return bool(archs)


def try_case(file: Path, options: argparse.Namespace) -> str:
    """The outcome."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if Case(file, options, Path(scratch)).check():
                return "passed"
    except Exception as error:  # A broken case or output file fails that case, not the whole run.
        reason = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        print(f"FAIL {file}: " + reason.rstrip().replace("\n", "\n    "), flush=True)
        return "failed"
    print(f"SKIP {file}: not for {options.arch}", flush=True)
    return "skipped"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--device", choices=["sim", "gpu"], default="sim")
    parser.add_argument("--arch", help="try only this architecture; skip cases that list only others")
    parser.add_argument("--options", default="", help="more options for tirc, as in --options=-O0")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each case (default 60)")
    parser.add_argument("--batch", action="store_true", help="run kernels by the tirc-batch that is beside tirc")
    parser.add_argument("--jobs", type=int, default=1, help="cases to try at once (default 1)")
    parser.add_argument("paths", nargs="+", type=Path, metavar="DIR_OR_FILE")
    options = parser.parse_args()

    files = [file for path in options.paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    cases = [file for file in files if file.resolve().parent != FOLDER and not file.name.startswith("_")]
    with ProcessPoolExecutor(options.jobs) as workers:
        outcomes = Counter(workers.map(partial(try_case, options=options), cases))
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed")
    return 0 if outcomes["passed"] and not outcomes["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
