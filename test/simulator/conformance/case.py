"""What a conformance case is, and its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from devices import Array, Launch


@dataclass
class Case:
    """The result is the buffer `out`. Without a tolerance it must be the same bit for bit."""

    name: str
    launch: Launch
    tolerance: float = 0  # Times the larger of 1 and the value.
    reference: Array | None = None  # From NumPy. It stands in for a recorded result.


def noise(seed: int, *shape: int) -> Array:
    """Random 64-bit words that are the same with every version of NumPy."""
    bits = (np.arange(1, np.prod(shape) + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits.reshape(shape)


def random_words(seed: int, *shape: int) -> Array:
    return noise(seed, *shape).astype(np.uint32)


def uniform(seed: int, *shape: int) -> Array:
    """In [-1, 1)."""
    return random_words(seed, *shape) / 2**31 - 1


def pick(values: Sequence[float] | Array, seed: int, *shape: int) -> Array:
    picked: Array = np.asarray(values)[noise(seed, *shape) % np.uint64(len(values))]
    return picked


def zero_words(*shape: int) -> Array:
    return np.zeros(shape, np.uint32)


def encode(values: Array, kind: str) -> Array:
    """The bits of numbers in a PTX type, rounded towards zero where NumPy lacks the type."""
    with np.errstate(over="ignore"):
        half, single = values.astype(np.float16).view(np.uint16), values.astype(np.float32).view(np.uint32)
        scaled = (values / 256).astype(np.float16).view(np.uint16)  # Its exponent lines up with e4m3's.
    if kind == "e4m3":
        return np.asarray((scaled >> 8 & 0x80 | scaled >> 7 & 0x7F).astype(np.uint8))
    double = values.astype(np.float64).view(np.uint64)
    bits = {"f16": half, "bf16": (single >> 16).astype(np.uint16), "e5m2": (half >> 8).astype(np.uint8)}
    return np.asarray({**bits, "f32": single, "tf32": single, "f64": double}[kind])
