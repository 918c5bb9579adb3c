"""Random numbers: each thread's stream, numbered as cuRAND numbers it. The default generator is Philox 4x32-10."""

import math

import _tilelang_primitives as primitives
import tilelang.language as T
from _tilelang_elements import snapshot

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
_SEED, _SEQUENCE, _POSITION = range(3)

_streams = primitives.registry([])


def _halves(value):
    return T.cast(value, T.uint32), T.cast(value >> T.uint64(32), T.uint32)


@T.macro
def _refill(state, block):
    key = T.alloc_local((2,), T.uint32)
    key[0], key[1] = _halves(state[_SEED])
    block[0], block[1] = _halves(state[_POSITION] >> T.uint64(2))
    block[2], block[3] = _halves(state[_SEQUENCE])
    for _ in T.unroll(_ROUNDS):
        low_0, high_0 = _halves(T.uint64(_MULTIPLIERS[0]) * block[0])
        low_2, high_2 = _halves(T.uint64(_MULTIPLIERS[1]) * block[2])
        block[0], block[1], block[2], block[3] = high_2 ^ block[1] ^ key[0], low_2, high_0 ^ block[3] ^ key[1], low_0
        key[0] += T.uint32(_KEY_STEPS[0])
        key[1] += T.uint32(_KEY_STEPS[1])


@T.macro
def _draw(state, block):
    word = T.cast(state[_POSITION] & T.uint64(3), T.int32)
    value = T.Select(word < 2, T.Select(word == 0, block[0], block[1]), T.Select(word == 2, block[2], block[3]))
    state[_POSITION] += T.uint64(1)
    if word == 3:
        _refill(state, block)
    return value


def _thread_in_grid():
    positions = [*T.get_thread_bindings(), *T.get_block_bindings()]
    extents = [*T.get_thread_extents(), *T.get_block_extents()]
    number = T.uint64(0)
    for position, extent in reversed(list(zip(positions, extents, strict=True))):
        number = number * extent + position
    return number


class _Philox:
    def __init__(self, seed, sequence, position):
        self.state, self.block = T.alloc_local((3,), T.uint64), T.alloc_local((4,), T.uint32)
        self.state[_SEED], self.state[_SEQUENCE], self.state[_POSITION] = seed, sequence, position
        _refill(self.state, self.block)

    def word(self):
        return _draw(self.state, self.block)


class _Stream:
    def __init__(self, generator):
        self.generator, self.word = generator, generator.word
        # Normal numbers come in pairs. The second waits here, and NaN says that none does.
        self.spares = {dtype.bits: T.alloc_var(dtype, init=math.nan) for dtype in (T.float32, T.float64)}

    def fraction(self, bits):
        """From a word, or for 64 bits from two; it lies midway between two multiples of its last place."""
        if hasattr(self.generator, "fraction"):
            return self.generator.fraction(bits)
        if bits == 32:
            return T.float32(self.word()) * 2.0**-32 + 2.0**-33
        low, high = T.uint64(self.word()), T.uint64(self.word())
        return T.float64(low ^ high << T.uint64(21)) * T.float64(2.0**-53) + T.float64(2.0**-54)

    @T.macro
    def normal(self, bits, spare: T.Ref):
        value = T.alloc_var(spare.dtype, init=spare)
        spare = math.nan
        if T.isnan(value):
            radius = T.sqrt(T.log(self.fraction(bits)) * -2)
            angle = self.fraction(bits) * spare.dtype(math.tau)
            value, spare = radius * T.sin(angle), radius * T.cos(angle)
        return value


def _stream():
    if not _streams:
        raise ValueError("T.rng_init must come before a random number is drawn")
    return _streams[-1]


def _generator_named(name):
    if name == "curandStatePhilox4_32_10_t":
        return _Philox
    from _tilelang_recurrences import Mrg32k3a, Xorwow

    others = {"curandStateXORWOW_t": Xorwow, "curandStateMRG32k3a_t": Mrg32k3a}
    if name not in others:
        raise ValueError(f'the generator must be curandStatePhilox4_32_10_t, {" or ".join(others)}, not "{name}"')
    return others[name]


def rng_init(seed, seq=None, off=0, generator="curandStatePhilox4_32_10_t"):
    start = [snapshot(T.uint64(number)) for number in (seed, _thread_in_grid() if seq is None else seq, off)]
    _streams.append(_Stream(_generator_named(generator)(*start)))


def rng_rand():
    return _stream().word()


def rng_rand_float(bit=32, dist="uniform"):
    if bit not in (32, 64) or dist not in ("uniform", "normal"):
        raise ValueError('a random float has 32 or 64 bits, and is "uniform" or "normal"')
    if dist == "normal":
        return _stream().normal(bit, _stream().spares[bit])
    if bit == 64 and isinstance(_stream().generator, _Philox):
        return (T.float64(rng_rand()) + 1) * 2.0**-32
    return _stream().fraction(bit)
