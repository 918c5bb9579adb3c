"""Runs `tirc run` commands in a process of tirc-batch that outlasts them."""

import re
import subprocess
from functools import cache
from pathlib import Path
from threading import Timer

MOST_COMMANDS = 200  # The process never unloads a kernel.


class Batch:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.process: subprocess.Popen[str] | None = None
        self.commands = 0

    def run(self, arguments: list[str], timeout: float) -> tuple[int, str]:
        """The command's exit status, or minus the signal that ended it, and its messages."""
        process = self.process = self.process or subprocess.Popen(
            [self.program],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        assert process.stdin and process.stderr
        print(*arguments, sep="\t", file=process.stdin, flush=True)
        alarm = Timer(timeout, process.kill)
        alarm.start()
        messages = ""
        while (line := process.stderr.readline()) and not re.fullmatch(r"exit \d\n", line):
            messages += line
        is_late = alarm.finished.is_set()
        alarm.cancel()
        status = int(line.split()[1]) if line else process.wait() or 1
        self.commands += 1
        if status or self.commands % MOST_COMMANDS == 0:  # A kernel that faults spoils the GPU's context.
            process.kill()
            process.wait()
            self.process = None
        if is_late and not line:
            raise subprocess.TimeoutExpired(self.program, timeout)
        return status, messages


@cache
def batch_of(program: str, folder: Path) -> Batch:
    """Each worker has its own."""
    return Batch(program, folder)
