"""What scalar arithmetic means in each type, to the last bit. Each case holds a copy, so this file stands alone."""

import operator
from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any

import numpy as np

# The bits after the point, the exponent of the smallest normal number, and the largest number.
FLOATS = {
    "float8_e4m3fn": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
    "bfloat16": (7, -126, (2 - 2**-7) * 2.0**127),
    "float16": (10, -14, 65504.0),
    "float32": (23, -126, (2 - 2**-23) * 2.0**127),
    "float64": (52, -1022, (2 - 2**-52) * 2.0**1023),
}
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
NARROW = INTEGERS[:4]
BIT_OPERATIONS = [operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift]
PROMOTION = ["bool", *INTEGERS, *FLOATS]


def rounded(data: Any, dtype: str) -> Any:
    """To nearest, in one step. The 8-bit types saturate."""
    places, least, largest = FLOATS[dtype]
    exact = np.asarray(data).astype(np.longdouble)
    unit = np.maximum(np.frexp(exact)[1] - 1, least) - places
    near = np.ldexp(np.rint(np.ldexp(exact, -unit)), unit)
    beyond = np.copysign(largest if dtype.startswith("float8") else np.inf, near)
    return np.where(np.abs(near) > largest, beyond, near).astype(float)


class Value:
    """A number for each iteration. Floats of every type are held as doubles.

    `data` lies in the range of the type. `wide` is the same, but for a result on narrow integers, which is an int32.
    """

    is_constant = False

    def __init__(self, data: Any, dtype: str, operation: Any = None) -> None:
        self.dtype, self.operation = dtype, operation
        self.data = rounded(data, dtype) if dtype in FLOATS else np.atleast_1d(data).astype(dtype)
        self.wide = np.atleast_1d(data if operation else self.data).astype("int32") if dtype in NARROW else self.data

    def to(self, dtype: str) -> "Value":
        return self if dtype == self.dtype else Value(self.wide, dtype)

    def apply(self, function: Callable[..., Any], *others: Any, swapped: bool = False) -> "Value":
        operands = [self, *(self.beside(function, other) for other in others)][:: -1 if swapped else 1]
        dtype = max((each.dtype for each in operands), key=PROMOTION.index)
        operands = [each.to(dtype) for each in operands]
        if function is operator.rshift and operands[0].is_field(operands[1]):
            operands[0] = Value(operands[0].data, dtype)
        result = function(*(each.wide for each in operands))
        if result.dtype == bool:
            return Value(result, "bool")
        is_constant = all(each.is_constant for each in operands)
        value = Value(result, dtype, None if is_constant else (function, *operands))
        value.is_constant = is_constant
        return value

    def reflect(self, function: Callable[..., Any], other: Any) -> "Value":
        return self.apply(function, other, swapped=True)

    def beside(self, function: Callable[..., Any], other: Any) -> "Value":
        """In a bit operation a literal takes this value's type, if it can."""
        if isinstance(other, int) and function in BIT_OPERATIONS and self.dtype in INTEGERS:
            limits = np.iinfo(self.dtype)
            if ~limits.max <= other <= limits.max:
                return constant(np.array([other % 2**64], "uint64"), self.dtype)
        return typed(other)

    def is_field(self, count: "Value") -> bool:
        """Whether this is `~x` or `x << n`, which a shift to the right by `count` sees wrapped."""
        function, *operands = self.operation or [None]
        if function is operator.lshift and operands[1].is_constant and count.is_constant:
            return bool(0 < operands[1].wide[0] <= count.wide[0])
        return function is operator.invert


def constant(number: Any, dtype: str) -> Value:
    value = Value(number, dtype)
    value.is_constant = True
    return value


def typed(number: Any) -> Value:
    return number if isinstance(number, Value) else constant(number, "int32" if isinstance(number, int) else "float32")


for name in "add sub mul truediv floordiv mod and or xor lshift rshift lt le gt ge eq ne neg invert".split():
    function = getattr(operator, name + "_" * (name in ("and", "or")))
    setattr(Value, f"__{name}__", partialmethod(Value.apply, function))
    setattr(Value, f"__r{name}__", partialmethod(Value.reflect, function))


class Buffer(Value):
    def __getitem__(self, index: Value) -> Value:
        return Value(self.data[index.data], self.dtype)

    def __setitem__(self, index: Value, value: Value) -> None:
        self.data[index.data] = value.to(self.dtype).data


def extreme_numbers(rng: Any, count: int, dtype: str) -> Any:
    """Any bits, with the ends of the type and the numbers next to powers of two far more often than by chance."""
    if dtype in FLOATS:
        places, least, largest = FLOATS[dtype]
        edges = rng.choice([0, 1, 0.5, 1.5, 2.5, 1 + 2.0**-places, 2.0**least, 2.0 ** (least - places), largest], count)
        ties = (1 + 2.0 ** -rng.choice([3, 4, 8, 11, 24], count)) + rng.choice([0, 1, -1], count) * 2.0**-places
        spread = np.ldexp(rng.random(count), rng.integers(-30, 30, count))
        sizes = np.choose(rng.integers(0, 4, count), [edges, ties, spread, 9 * rng.random(count)])
        return sizes * rng.choice([1, -1], count)
    bits = rng.integers(0, 2**64, count, dtype="uint64")
    edges = np.uint64(1) << rng.choice([0, 1, 7, 8, 15, 16, 24, 31, 32, 53, 63], count).astype("uint64")
    edges += rng.integers(-2, 2, count).astype("uint64")
    numbers = np.choose(rng.integers(0, 4, count), [bits, edges, -edges, rng.integers(-9, 10, count).astype("uint64")])
    return numbers & np.uint64(1) if dtype == "bool" else numbers


def unary(function: Callable[..., Any]) -> Any:
    return staticmethod(lambda x: x.apply(function))


def binary(function: Callable[..., Any]) -> Any:
    return staticmethod(lambda a, b: typed(a).apply(function, b))


class Model:
    def __init__(self) -> None:
        self.inputs: dict[str, Any] = {}
        np.seterr(all="ignore")

    def tensor(self, name: str, shape: Any, dtype: str, values: tuple[int, int], guarded: bool) -> Buffer:
        """Holds halves of the integers in the range `values`, or extreme numbers if that is a single point."""
        rng, count = np.random.default_rng(list(name.encode())), shape[0]
        data = extreme_numbers(rng, count, dtype) if values[0] == values[1] else rng.integers(*values, count) / 2
        if dtype in FLOATS:
            data = np.where(rng.random(count) < 0.2, rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], count), data)
        buffer = Buffer(data, dtype)
        self.inputs[name] = buffer.data.astype("float32" if dtype.startswith(("bfloat", "float8")) else dtype)
        return buffer

    def scalar(self, name: str, value: int) -> Value:
        self.inputs[name] = value
        return Value(value, "int32")

    def parallel(self, extent: int) -> Iterator[list[Value]]:
        yield [Value(np.arange(extent), "int32")]

    def cast(self, value: Any, dtype: str) -> Value:
        if not isinstance(value, Value):
            return constant(value, dtype)
        return (constant if value.is_constant else Value)(value.wide, dtype)

    def Select(self, condition: Value, a: Any, b: Any) -> Value:
        chosen = typed(a).apply(lambda x, y: np.where(condition.data, x, y), b)
        chosen.is_constant = False
        return chosen

    def if_then_else(self, condition: Value, a: Any, b: Any) -> Value:
        chosen = self.Select(condition, a, b)
        return Value(chosen.data, chosen.dtype)

    def abs(self, value: Value) -> Value:
        return value if value.dtype.startswith("uint") else value.apply(np.abs)

    def infinity(self, dtype: str) -> Value:
        return Value(np.inf, dtype)

    def popcount(self, value: Value) -> Value:
        return Value([(int(x) % 2 ** (8 * value.data.itemsize)).bit_count() for x in value.data], value.dtype)

    def clz(self, value: Value) -> Value:
        bits = 8 * value.data.itemsize
        return Value([bits - (int(x) % 2**bits).bit_length() for x in value.data], "int32")

    floor, ceil, trunc = unary(np.floor), unary(np.ceil), unary(np.trunc)
    round, sqrt = unary(np.rint), unary(np.sqrt)
    isnan, isinf, isfinite, Not = unary(np.isnan), unary(np.isinf), unary(np.isfinite), unary(np.logical_not)
    max, min, And, Or = binary(np.fmax), binary(np.fmin), binary(np.logical_and), binary(np.logical_or)
    truncmod, truncdiv = binary(np.fmod), binary(lambda a, b: (a - np.fmod(a, b)) // b)
