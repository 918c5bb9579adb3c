"""Makes a failing program smaller."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from program import NEXT_KERNEL, Program, Statement, words


def smaller_bodies(body: list[Statement], end: int) -> Iterator[list[Statement]]:
    """The body without a run of statements that ends at `end`, longest first, or with less inside that statement."""
    for length in (8, 4, 2, 1):
        if length <= end:
            yield body[: end - length] + body[end:]
    last = body[end - 1]
    for inner_end in range(len(last.body or []), 0, -1):
        for inner in smaller_bodies(last.body or [], inner_end):
            yield [*body[: end - 1], replace(last, body=inner), *body[end:]]


def protections(body: list[Statement]) -> Counter[str]:
    """How many statements protect each buffer."""
    counts = Counter(each.protects for each in body if each.protects)
    return sum((protections(each.body or []) for each in body), counts)


def without_idle_protections(body: list[Statement], named: set[str]) -> list[Statement]:
    kept = (each for each in body if not each.protects or each.protects in named)
    return [replace(each, body=without_idle_protections(each.body, named)) if each.body else each for each in kept]


def shrink(program: Program, fails: Callable[[Program], bool]) -> Program:
    """Removes statements, from the last to the first, while the program stays valid and still fails."""

    def keeps_failure(candidate: Program) -> bool:
        if candidate.body.count(NEXT_KERNEL) != program.body.count(NEXT_KERNEL):  # Blocks would race.
            return False
        needed, left = protections(program.body), protections(candidate.body)
        if any(left[name] < needed[name] for name in words(candidate.body)):
            return False
        try:
            expected = candidate.expect()
        except (NameError, IndexError, SyntaxError):  # It lost a definition, a delivery or the `if` of an `else`.
            return False
        return bool(expected and expected[1]) and fails(candidate)

    end = len(program.body)
    while end > 0:
        bodies = (without_idle_protections(body, words(body)) for body in smaller_bodies(program.body, end))
        candidates = (replace(program, body=body) for body in bodies)
        smaller = next(filter(keeps_failure, candidates), None)
        end -= len(program.body) - len(smaller.body) if smaller else 1
        program = smaller or program
    return program
