"""A generated program, and its text as a case file."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from types import ModuleType
from typing import Any

import model

INDENT = "    "
Shape = tuple[int, ...]
Values = dict[str, Any]


@dataclass
class Statement:
    """One line in the kernel's dialect and the same in terms of Model, with the statements nested in it."""

    source: str
    model: str
    body: list["Statement"] | None = None
    protects: str = ""  # The buffer that threads or blocks would race for without this statement.


NEXT_KERNEL = Statement("", "")  # Stands between the statements of two kernels.


@dataclass
class Tensor:
    name: str
    shape: Shape
    dtype: str
    written: bool
    dynamic: tuple[bool, ...]  # Which extents the kernel learns only when it is called.
    values: tuple[int, int]  # The range of its first contents.
    sizes: tuple[str, ...] = ()  # For each extent, the scalar that gives it, if one does.
    strides: Shape = ()  # Empty if it is contiguous.


@dataclass
class Program:
    seed: int
    frame: Callable[["Program", list[str]], str]  # Makes a function of its kernels' bodies, in the program's dialect.
    meaning: ModuleType = model  # Has the Model that gives the expected results.
    threads: Shape = (1,)
    grid: Shape = (1, 1, 1)
    options: str = ""
    columns: str = ""  # The grid's first extent, if the kernel learns it only when it is called.
    size_type: str = "int32"
    guarded: bool = True  # Whether an access may reach past the ends of a tensor.
    tensors: list[Tensor] = field(default_factory=list)
    scalars: dict[str, int] = field(default_factory=dict)
    declarations: dict[str, Statement] = field(default_factory=dict)  # Those that the body names come before it.
    body: list[Statement] = field(default_factory=list)

    def kernels(self) -> list[list[Statement]]:
        bodies = [list(run) for is_gap, run in groupby(self.body, lambda each: each is NEXT_KERNEL) if not is_gap]
        return [self.declarations_for(body) + body for body in bodies]

    def declarations_for(self, body: list[Statement]) -> list[Statement]:
        named = words(body)
        return [each for name, each in self.declarations.items() if name in named]

    def used_tensors(self) -> list[Tensor]:
        named = words(self.declarations_for(self.body) + self.body)
        return [tensor for tensor in self.tensors if tensor.name in named]

    def used_scalars(self) -> dict[str, int]:
        named = words([Statement(self.columns, ""), *self.body]).union(*(each.sizes for each in self.used_tensors()))
        return {name: value for name, value in self.scalars.items() if name in named}

    def reference(self, first_block: int = 0) -> str:
        """The body of expect(), once the model is in scope."""
        tensors = self.used_tensors()
        lines = ["T = Model()"]
        lines += [f"{t.name} = T.tensor{t.name, t.shape, t.dtype, t.values, self.guarded}" for t in tensors]
        lines += [f"{name} = T.scalar{name, value}" for name, value in self.used_scalars().items()]
        for body in self.kernels():
            lines.append(f"for block, (bz, by, bx) in list(enumerate(np.ndindex({self.grid[::-1]})))[{first_block}:]:")
            lines.append(textwrap.indent(render(body, "model"), INDENT))
        results = [f"'{t.name}': {t.name}.data.astype(T.inputs['{t.name}'].dtype)" for t in tensors if t.written]
        lines.append(f"return T.inputs, {{{', '.join(results)}}}")
        return textwrap.indent("\n".join(lines), INDENT)

    def expect(self, first_block: int = 0) -> tuple[Values, Values] | None:
        """The inputs and the outputs, or None if the program is not valid."""
        scope = dict(vars(self.meaning))
        exec(f"def expect():\n{self.reference(first_block)}", scope)
        try:
            inputs, outputs = scope["expect"]()
        except ValueError:
            return None
        return inputs, outputs

    def source(self) -> str:
        """The case without its expect()."""
        header = f"# what: the generated program of seed {self.seed}\n"
        header += f"# args: {self.options}\n" if self.options else ""
        return header + self.frame(self, [render(body, "source") for body in self.kernels()]) + "\n"

    def case(self) -> str:
        definitions = textwrap.indent(inspect.getsource(self.meaning), INDENT)
        return f"{self.source()}\n\ndef expect(np, rng):\n{definitions}\n{self.reference()}\n"


def words(body: list[Statement]) -> set[str]:
    return set().union(*(words_of(each.source) | words(each.body or []) for each in body))


@lru_cache(4096)
def words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def render(body: list[Statement], side: str) -> str:
    def lines() -> Iterator[str]:
        for statement in body:
            yield getattr(statement, side)
            if statement.body is not None:
                yield textwrap.indent(render(statement.body, side), INDENT)

    return "\n".join(lines()) or "pass"
