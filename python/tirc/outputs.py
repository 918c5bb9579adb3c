"""Writes the Python function that calls an entry: it finds the dynamic sizes, makes the outputs and launches.

For `add(A: [m, 64], B: [m + 1], C: [m, 64])` with C as its output, that is

    def run(a0, a1):
        s0 = a0.shape[0]
        a2 = empty((s0, 64), "float32", a0)
        launch(a0, a1, a2)
        return a2

The runtime checks every shape afterwards, so this need only be right where the arguments are.
"""

from collections.abc import Callable
from typing import Any

from . import tensors
from .errors import ArgumentError
from .library import Parameter

_FORMS = {
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "floordiv": "({} // {})", "floormod": "({} % {})",
    "min": "min({}, {})", "max": "max({}, {})", "cast": "{}", "neg": "(-{})", "select": "({1} if {0} else {2})",
    "eq": "({} == {})", "ne": "({} != {})", "lt": "({} < {})", "le": "({} <= {})", "logical_not": "(not {})",
    "logical_and": "({} and {})", "logical_or": "({} or {})", "shift_left": "({} << {})", "shift_right": "({} >> {})",
    "bitwise_and": "({} & {})", "bitwise_or": "({} | {})", "truncdiv": "({} // {})", "truncmod": "({} % {})",
}  # fmt: skip


def names_in(extent: Any) -> set[str]:
    if isinstance(extent, list):
        return set().union(*map(names_in, extent[2:]))
    return {extent} if isinstance(extent, str) else set()


def expression(extent: Any, variables: dict[str, str]) -> str:
    if not isinstance(extent, list):
        return variables[extent] if isinstance(extent, str) else str(extent)
    if extent[0] not in _FORMS:
        raise ArgumentError(f"an output's shape cannot use `{extent[0]}`; pass the tensor as an argument")
    return _FORMS[extent[0]].format(*(expression(each, variables) for each in extent[2:]))


def storage_shape(shape: list[str], parameter: Parameter) -> str:
    """Frameworks hold narrow types packed in bytes, and have no vector types."""
    bits, lanes = parameter.dtype.bits, parameter.dtype.lanes
    if shape and (bits < 8 or lanes > 1):
        shape = [*shape[:-1], f"({shape[-1]} * {bits * lanes} + 7) // {max(bits, 8)}"]
    return "(" + "".join(each + ", " for each in shape) + ")"


def _find_sizes(inputs: dict[str, Parameter], variables: dict[str, str], wanted: set[str]) -> list[str]:
    """Adds to `variables`. Each size comes from an extent or a stride that is linear in it, as in the runtime."""
    equations = []
    for variable, parameter in inputs.items():
        for axis, extent in enumerate(parameter.shape):
            is_packed = parameter.dtype.bits < 8 and axis == len(parameter.shape) - 1
            scale = f" * packing({variable}, DType({str(parameter.dtype)!r}))" if is_packed else ""
            equations.append((variable, extent, f"{variable}.shape[{axis}]{scale}"))
    for variable, parameter in inputs.items():
        equations += [(variable, each, f"strides_of({variable})[{i}]") for i, each in enumerate(parameter.strides)]
    equations.sort(key=lambda equation: not isinstance(equation[1], str))
    lines: list[str] = []
    while wanted - variables.keys():
        open_names = [(names_in(each[1]) - variables.keys(), each) for each in equations]
        solvable = [(min(names), each) for names, each in open_names if len(names) == 1]
        if not solvable:
            raise ArgumentError(f"no input gives the size `{min(wanted - variables.keys())}` of an output")
        name, choices = solvable[0][0], []
        for _, (variable, extent, given) in (each for each in solvable if each[0] == name):
            zero, one = (expression(extent, variables | {name: each}) for each in "01")
            value = given if extent == name else f"({given} - {zero}) // (({one} - {zero}) or 1)"
            choices.append(f"{value} if {variable} is not None else ")
        variables[name] = f"s{len(lines)}"
        lines.append(f"{variables[name]} = {''.join(choices)}0")
    return lines


def write_caller(parameters: list[Parameter], outputs: list[int], launch: Callable[..., None]) -> Callable[..., Any]:
    """It takes what is neither inferred nor an output. It returns None, the one output, or a list."""
    passed = {f"a{index}": each for index, each in enumerate(parameters) if not each.is_inferred}
    made = [f"a{index}" for index in outputs]
    inputs = {variable: each for variable, each in passed.items() if variable not in made}
    variables = {each.name: variable for variable, each in inputs.items() if each.is_scalar()}
    wanted = {name for variable in made for extent in passed[variable].shape for name in names_in(extent)}
    lines = _find_sizes(inputs, variables, wanted)
    like = "".join(f"{name} if {name} is not None else " for name, each in inputs.items() if not each.is_scalar())
    for variable in made:
        output = passed[variable]
        shape = storage_shape([expression(each, variables) for each in output.shape], output)
        lines.append(f"{variable} = empty({shape}, {str(output.dtype.storage)!r}, {like}None)")
    lines.append(f"launch({', '.join(passed)})")
    lines.append("return " + (f"[{', '.join(made)}]" if len(made) > 1 else "".join(made)))
    scope = vars(tensors) | {"launch": launch}
    exec(f"def run({', '.join(inputs)}):" + "".join("\n " + line for line in lines), scope)
    return scope["run"]
