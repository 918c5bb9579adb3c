"""Makes a failing program smaller."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from program import NEXT_KERNEL, Program, Statement


def smaller_bodies(body: list[Statement], end: int) -> Iterator[list[Statement]]:
    """The body without a run of statements that ends at `end`, longest first, or with less inside that statement."""
    for length in (8, 4, 2, 1):
        if length <= end:
            yield body[: end - length] + body[end:]
    last = body[end - 1]
    for inner_end in range(len(last.body or []), 0, -1):
        for inner in smaller_bodies(last.body or [], inner_end):
            yield [*body[: end - 1], replace(last, body=inner), *body[end:]]


def shrink(program: Program, fails: Callable[[Program], bool]) -> Program:
    """Removes statements, from the last to the first, while the program stays valid and still fails."""

    def keeps_failure(candidate: Program) -> bool:
        if candidate.body.count(NEXT_KERNEL) != program.body.count(NEXT_KERNEL):  # Blocks would race.
            return False
        try:
            expected = candidate.expect()
        except (NameError, SyntaxError):  # It lost a definition, or the `if` of an `else`.
            return False
        return bool(expected and expected[1]) and fails(candidate)

    end = len(program.body)
    while end > 0:
        candidates = (replace(program, body=body) for body in smaller_bodies(program.body, end))
        smaller = next(filter(keeps_failure, candidates), None)
        end -= len(program.body) - len(smaller.body) if smaller else 1
        program = smaller or program
    return program
