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


def _is_bare(extent: Any) -> bool:
    return isinstance(extent, str) or isinstance(extent, list) and extent[0] == "cast" and _is_bare(extent[2])


def _is_linear(extent: Any) -> bool:
    """The rounding of a packed extent counts as linear."""
    match extent:
        case ["mul", _, ["floordiv", _, inner, 2], 2]:
            return _is_linear(inner)
        case ["add" | "sub" | "cast" | "neg", _, *operands]:
            return all(map(_is_linear, operands))
        case ["mul", _, left, right]:
            return _is_linear(left) and _is_linear(right) and not names_in(left) & names_in(right)
    return not isinstance(extent, list)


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


def unsolvable_sizes(parameters: list[Parameter], inputs: list[Parameter]) -> list[Parameter]:
    """Those that neither the runtime nor the inputs' shapes give, and which the caller so has to pass."""
    unsolvable: list[Parameter] = []
    for size in (each for each in parameters if each.kind == "size" and not each.is_inferred):
        known = {each.name: each.name for each in inputs + unsolvable if each.is_scalar()}
        try:
            _find_sizes({each.name: each for each in inputs}, known, {size.name})
        except ArgumentError:
            unsolvable.append(size)
    return unsolvable


def _find_sizes(inputs: dict[str, Parameter], variables: dict[str, str], wanted: set[str]) -> list[str]:
    """Adds to `variables`. Each size comes from an extent or a stride that is linear in it, as in the runtime."""
    equations = []
    for member, reading in ("shape", "{}.shape[{}]"), ("strides", "strides_of({})[{}]"):
        for variable, parameter in inputs.items():
            for axis, extent in enumerate(getattr(parameter, member)):
                # A framework counts bytes in the last extent of a packed tensor, and in its other strides.
                is_packed = parameter.dtype.bits < 8 and (axis == len(parameter.shape) - 1) == (member == "shape")
                scale = f" * packing({variable}, DType({str(parameter.dtype)!r}))" if is_packed else ""
                equations.append((variable, extent, reading.format(variable, axis) + scale))
    equations.sort(key=lambda equation: not _is_bare(equation[1]))
    lines: list[str] = []
    while wanted - variables.keys():
        open_names = [(names_in(each[1]) - variables.keys(), each) for each in equations]
        solvable = [(min(names), each) for names, each in open_names if len(names) == 1 and _is_linear(each[1])]
        if not solvable:
            raise ArgumentError(f"no input gives the size `{min(wanted - variables.keys())}`")
        name, choices = solvable[0][0], []
        for _, (variable, extent, given) in (each for each in solvable if each[0] == name):
            # Two steps, since a packed extent is rounded to an even number.
            zero, two = (expression(extent, variables | {name: each}) for each in "02")
            value = given if _is_bare(extent) else f"({given} - {zero}) * 2 // (({two} - {zero}) or 2)"
            choices.append(f"{value} if {variable} is not None else ")
        variables[name] = f"s{len(lines)}"
        lines.append(f"{variables[name]} = {''.join(choices)}0")
    return lines


def write_caller(
    parameters: list[Parameter], taken: list[Parameter], outputs: list[Parameter], launch: Callable[..., None]
) -> Callable[..., Any]:
    """Its arguments are those `taken`. It returns None, the one output, or a list."""
    names = {each: f"a{index}" for index, each in enumerate(parameters)}
    inputs = {names[each]: each for each in taken}
    variables = {each.name: variable for variable, each in inputs.items() if each.is_scalar()}
    sizes = [each for each in parameters if each.kind == "size" and not each.is_inferred and each not in taken]
    wanted = {name for each in outputs for extent in each.shape for name in names_in(extent)}
    lines = _find_sizes(inputs, variables, wanted | {each.name for each in sizes})
    like = "".join(f"{name} if {name} is not None else " for name, each in inputs.items() if not each.is_scalar())
    for output in outputs:
        shape = storage_shape([expression(each, variables) for each in output.shape], output)
        lines.append(f"{names[output]} = empty({shape}, {str(output.dtype.storage)!r}, {like}None)")
    passed = {each: names[each] for each in taken + outputs} | {each: variables[each.name] for each in sizes}
    lines.append(f"launch({', '.join(passed.get(each, 'None') for each in parameters if not each.is_inferred)})")
    made = [names[each] for each in outputs]
    lines.append("return " + (f"[{', '.join(made)}]" if len(made) > 1 else "".join(made)))
    scope = vars(tensors) | {"launch": launch}
    exec(f"def run({', '.join(inputs)}):" + "".join("\n " + line for line in lines), scope)
    return scope["run"]
