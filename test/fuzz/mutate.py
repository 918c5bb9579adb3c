#!/usr/bin/env python3
"""Compile damaged copies of case files. tirc may refuse one, at a line; it may not crash, hang or blame itself."""

import argparse
import ast
import copy
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

CASES = Path(__file__).resolve().parents[1] / "cases"  # Paths in a case's header start here.
NUMBERS = [0, 1, 1, 2, 3, 7, 8, 16, 31, 32, 33, 64, 100, 256, 1024, 2**16, 2**31 - 1, 2**31, 2**40, 2**63, -1, -8]
ODD_VALUES = ["None", "True", "1.5", "''", "()", "[1, 2]", "T.dynamic('n')", "T.int64(4)", "T.uint8(2)", "T.float16(1)"]
TYPES = "bool int8 uint8 int16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64 float8_e4m3fn int4".split()
HEADS = ["for _ in range(2)", "for _ in T.unroll(2)", "for _ in T.vectorized(4)", "for _ in T.Parallel(4)"]
HEADS += ["for _ in T.Pipelined(3, num_stages=2)", "if T.get_thread_binding() < 32", "if T.get_thread_binding() == 1"]
ARCHITECTURES = ["sm_90a"] * 4 + ["sm_80", "sm_80", "sm_75", "sm_100a"]


def expression(text: str) -> ast.AST:
    return ast.parse(text, mode="eval").body


class Mutant:
    """A case without its expect(), and the ways to damage it."""

    def __init__(self, source: str, rng: random.Random) -> None:
        self.rng, self.tree = rng, ast.parse(source)
        self.tree.body = [each for each in self.tree.body if getattr(each, "name", "") != "expect"]

    def nodes(self) -> Iterator[ast.AST]:
        for definition in self.tree.body:
            if not isinstance(definition, ast.Import | ast.ImportFrom):
                yield from ast.walk(definition)

    def any_of(self, kind: type | tuple[type, ...], test: Callable[..., object] = bool) -> ast.AST:
        return self.rng.choice([each for each in self.nodes() if isinstance(each, kind) and test(each)])

    def replace(self, old: ast.AST, new: ast.AST) -> None:
        for parent in list(self.nodes()):
            for field, value in ast.iter_fields(parent):
                if value is old:
                    setattr(parent, field, new)
                elif isinstance(value, list):
                    value[:] = [new if each is old else each for each in value]

    def change_number(self) -> None:
        text = self.rng.choice(ODD_VALUES) if self.rng.random() < 0.3 else str(self.rng.choice(NUMBERS))
        self.replace(self.any_of(ast.Constant, lambda each: isinstance(each.value, int)), expression(text))

    def change_type(self) -> None:
        old = self.any_of(
            (ast.Attribute, ast.Constant), lambda each: getattr(each, "attr", getattr(each, "value", "")) in TYPES
        )
        self.replace(old, expression(f"T.{self.rng.choice(TYPES)}"))

    def change_space(self) -> None:
        old = self.any_of(ast.Attribute, lambda each: each.attr.startswith("alloc_"))
        self.replace(old, expression(f"T.alloc_{self.rng.choice(['shared', 'fragment', 'local'])}"))

    def repeat_expression(self) -> None:
        """Puts one expression in the place of another."""
        kinds = self.rng.choice(
            [(ast.Name,), (ast.Name, ast.Subscript), (ast.Name, ast.BinOp, ast.Subscript, ast.Call)]
        )
        old, new = (self.any_of(kinds, lambda each: getattr(each, "id", "") != "T") for _ in range(2))
        self.replace(old, copy.deepcopy(new))

    def move_statement(self) -> None:
        """Drops, repeats, moves or nests one."""
        bodies = [body for each in self.nodes() if isinstance(body := getattr(each, "body", None), list)]
        body = self.rng.choices(bodies, [len(each) for each in bodies])[0]
        at, action = self.rng.randrange(len(body)), self.rng.choice(["drop", "repeat", "move", "nest", "nest"])
        statement = copy.deepcopy(body[at])
        if action == "nest":
            nest = ast.parse(f"{self.rng.choice(HEADS)}: pass").body[0]
            assert isinstance(nest, ast.For | ast.If)
            nest.body, body[at] = [statement], nest
            return
        if action != "repeat":
            body[at] = ast.Pass()
        if action != "drop":
            target = self.rng.choice([body, self.rng.choice(bodies)])
            target.insert(self.rng.randint(at if target is body else 0, len(target)), statement)

    def damage(self) -> str:
        ways = [self.change_type, self.change_space] + [self.change_number, self.repeat_expression] * 2
        for way in self.rng.choices(ways + [self.move_statement] * 3, k=self.rng.choice([1, 1, 2, 3])):
            try:
                way()
            except IndexError:  # The case has nothing of that kind.
                continue
        return ast.unparse(self.tree)


def outcome_of(command: list[str], seconds: float) -> str:
    variables = os.environ | {"TIRC_VERIFY": "1"}
    try:
        done = subprocess.run(command, cwd=CASES, capture_output=True, errors="replace", timeout=seconds, env=variables)
    except subprocess.TimeoutExpired:
        return f"no answer in {seconds:g} s"
    if done.returncode == 0:
        return "compiled"
    is_refusal = done.returncode == 1 and re.search(r":\d+:\d+: error: |error: \S+\.py ", done.stderr)
    if is_refusal and "internal compiler error" not in done.stderr:
        return "refused"
    return f"exit {done.returncode}: {' '.join(done.stderr.split())[:300]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--tirc", default="build/bin/tirc", metavar="PATH")
    parser.add_argument("--cases", type=Path, default=CASES, metavar="DIR")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the files that fail here")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no file after this long")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each file (default 120)")
    options = parser.parse_args()

    tirc = os.path.abspath(shutil.which(options.tirc) or options.tirc)
    cases = [path.read_text() for path in sorted(options.cases.glob("*/*.py"))]
    outcomes: Counter[str] = Counter()
    deadline = time.monotonic() + 60 * options.minutes
    for seed in range(options.first, options.first + options.count):
        if time.monotonic() > deadline:
            break
        rng = random.Random(seed)
        source = rng.choice(cases)
        words = " ".join(re.findall(r"^# args:(.*)", source, re.MULTILINE))
        wanted = " ".join(re.findall(r"^# arch:(.*)", source, re.MULTILINE)).split()
        words += f" --arch {rng.choice(wanted or ARCHITECTURES)} {rng.choice(['-O3', '-O3', '-O0'])}"
        words += f" --emit {rng.choice(['ptx', 'ptx', 'obj'])}"
        text = f"# args:{words}\n{Mutant(source, rng).damage()}\n"
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "mutant.py")
            path.write_text(text)
            outcome = outcome_of([tirc, str(path), *shlex.split(words), "-o", f"{scratch}/k"], options.timeout)
        if outcome not in ("compiled", "refused"):
            print(f"FAIL seed {seed} {outcome}", flush=True)
            outcome = "failed"
            if options.out:
                options.out.mkdir(parents=True, exist_ok=True)
                (options.out / f"mutant_{seed}.py").write_text(text)
        outcomes[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(outcomes["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
