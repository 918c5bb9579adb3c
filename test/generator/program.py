"""A generated program, and its text as a case file."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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


@dataclass
class Tensor:
    name: str
    shape: Shape
    dtype: str
    written: bool
    dynamic: tuple[bool, ...]  # Which extents the kernel learns only when it is called.
    values: tuple[int, int]  # The range of its first contents.


@dataclass
class Program:
    seed: int
    frame: Callable[["Program", str], str]  # Makes a whole kernel of a body, in the program's dialect.
    threads: Shape = (1,)
    grid: Shape = (1, 1, 1)
    options: str = ""
    guarded: bool = True  # Whether an access may reach past the ends of a tensor.
    tensors: list[Tensor] = field(default_factory=list)
    scalars: dict[str, int] = field(default_factory=dict)
    declarations: dict[str, Statement] = field(default_factory=dict)  # Those that the body names come before it.
    body: list[Statement] = field(default_factory=list)

    def words(self) -> set[str]:
        return set(re.findall(r"\w+", render(self.body, "source")))

    def statements(self) -> list[Statement]:
        words = self.words()
        return [each for name, each in self.declarations.items() if name in words] + self.body

    def used_tensors(self) -> list[Tensor]:
        words = self.words()
        return [tensor for tensor in self.tensors if tensor.name in words]

    def reference(self, first_block: int = 0) -> str:
        """The body of expect(), once model.py is in scope."""
        tensors = self.used_tensors()
        lines = ["T, inputs = Model(), {}"]
        for each in tensors:
            low, high = each.values
            travels_as = "float32" if each.dtype.startswith(("bfloat", "float8")) else each.dtype
            # A stream of its own keeps a tensor's contents while the shrinker removes others.
            draw = f"np.random.default_rng({list(each.name.encode())}).integers({low}, {high + 1}, {each.shape})"
            lines.append(f"inputs['{each.name}'] = {draw}.astype('{travels_as}')")
            lines.append(f"{each.name} = T.buffer(inputs['{each.name}'].astype(float), '{each.dtype}', {self.guarded})")
        lines += [f"{name} = inputs['{name}'] = {value}" for name, value in self.scalars.items()]
        lines.append(f"for block, (bz, by, bx) in list(enumerate(np.ndindex({self.grid[::-1]})))[{first_block}:]:")
        lines.append(textwrap.indent(render(self.statements(), "model"), INDENT))
        results = [f"'{t.name}': {t.name}.data.astype(inputs['{t.name}'].dtype)" for t in tensors if t.written]
        lines.append(f"return inputs, {{{', '.join(results)}}}")
        return textwrap.indent("\n".join(lines), INDENT)

    def expect(self, first_block: int = 0) -> tuple[Values, Values] | None:
        """The inputs and the outputs, or None if the program is not valid."""
        scope = dict(vars(model))
        exec(f"def expect():\n{self.reference(first_block)}", scope)
        try:
            inputs, outputs = scope["expect"]()
        except ValueError:
            return None
        return inputs, outputs

    def case(self) -> str:
        header = f"# what: the generated program of seed {self.seed}\n"
        header += f"# args: {self.options}\n" if self.options else ""
        kernel = self.frame(self, render(self.statements(), "source"))
        definitions = textwrap.indent(inspect.getsource(model), INDENT)
        return f"{header}{kernel}\n\n\ndef expect(np, rng):\n{definitions}\n{self.reference()}\n"


def render(body: list[Statement], side: str) -> str:
    def lines() -> Iterator[str]:
        for statement in body:
            yield getattr(statement, side)
            if statement.body is not None:
                yield textwrap.indent(render(statement.body, side), INDENT)

    return "\n".join(lines()) or "pass"
