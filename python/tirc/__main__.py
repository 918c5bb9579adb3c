"""`python -m tirc`: runs a program as `python` would, with tirc in TileLang's place."""

import argparse
import linecache
import os
import runpy
import sys
import types
from pathlib import Path

import tirc
from tirc import recording


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Everything from the script, `-m` or `-c` on is the program's."""
    parser = argparse.ArgumentParser(
        "python -m tirc",
        usage="%(prog)s [--record FILE] [--load LIBRARY] (SCRIPT | -m MODULE | -c CODE | -) [ARGUMENT...]\n"
        "       %(prog)s --merge FILE OTHER...",
        description="Runs a Python program, and compiles its TileLang kernels with tirc.",
        allow_abbrev=False,
    )
    parser.add_argument("--record", metavar="FILE", help="add each kernel that the program asks for to a recording")
    parser.add_argument(
        "--load", metavar="LIBRARY", action="append", help="take kernels only from a compiled recording"
    )
    parser.add_argument("--cmake-prefix", action="store_true", help="print the folder for CMAKE_PREFIX_PATH")
    parser.add_argument("--merge", metavar="FILE", help="add the kernels of the other recordings to this one")
    count = 0
    while count < len(words) and (words[count].startswith("--") or words[count] == "-h"):
        count += 2 if words[count] in ("--record", "--load", "--merge") else 1
    options, program = parser.parse_args(words[:count]), words[count:]
    if options.cmake_prefix:
        print(tirc.cmake_prefix_path)
        parser.exit()
    if options.merge:
        if not program:
            parser.error("name the recordings to merge")
        return options, program
    if program and program[0][:2] in ("-m", "-c") and program[0][2:]:
        program[:1] = program[0][:2], program[0][2:]
    if not program or program in (["-m"], ["-c"]):
        parser.error("name a script, a module or code to run")
    if program[0] not in ("-m", "-c", "-") and not os.path.exists(program[0]):
        is_option = program[0].startswith("-")
        parser.error(f"put {program[0]} before -m tirc" if is_option else f"there is no file {program[0]!r}")
    return options, program


def _run_source(source: str | bytes, name: str, **variables: object) -> None:
    """In a module that stays `__main__` after the script's last line, for threads and `atexit`."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(variables)
    exec(compile(source, name, "exec", dont_inherit=True), vars(module))


def main() -> None:
    options, program = _parse(sys.argv[1:])
    try:
        if options.merge:
            for source in program:
                recording.merge(Path(options.merge), Path(source))
            return
        tirc.install(record=options.record, load=options.load)
    except (tirc.Error, OSError) as error:
        sys.exit(f"tirc: error: {error}")
    if program[0] == "-m":
        sys.argv = program[1:]
        runpy.run_module(program[1], run_name="__main__", alter_sys=True)
    elif program[0] in ("-c", "-"):
        text = program.pop(1) if program[0] == "-c" else sys.stdin.read()
        sys.argv = program
        linecache.cache["<command>"] = len(text), None, (text + "\n").splitlines(True), "<command>"
        _run_source(text, "<command>")
    elif os.path.isdir(program[0]):
        sys.argv = program
        runpy.run_path(program[0], run_name="__main__")
    else:
        sys.argv, script = program, os.path.abspath(program[0])
        sys.path[0 : 0 if getattr(sys.flags, "safe_path", False) else 1] = [os.path.dirname(os.path.realpath(script))]
        with open(script, "rb") as file:
            content = file.read()
        _run_source(content, script, __file__=script)


if __name__ == "__main__":
    main()
