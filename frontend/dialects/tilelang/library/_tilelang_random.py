"""Random numbers: the Philox 4x32-10 stream of each thread, numbered as cuRAND numbers it."""

import tilelang.language as T

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
_SEED, _SEQUENCE, _POSITION = range(3)

_streams = []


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


def rng_init(seed, seq=None, off=0, generator="curandStatePhilox4_32_10_t"):
    if generator != "curandStatePhilox4_32_10_t":
        raise NotImplementedError(f'the generator "{generator}" is not supported')
    state, block = T.alloc_local((3,), T.uint64), T.alloc_local((4,), T.uint32)
    state[_SEED] = seed
    state[_SEQUENCE] = _thread_in_grid() if seq is None else seq
    state[_POSITION] = off
    _refill(state, block)
    _streams.append((state, block))


def rng_rand():
    if not _streams:
        raise ValueError("T.rng_init must come before a random number is drawn")
    return _draw(*_streams[-1])


def rng_rand_float(bit=32, dist="uniform"):
    if (bit, dist) != (32, "uniform"):
        raise NotImplementedError("only uniform 32-bit random floats are supported")
    return T.cast(rng_rand(), T.float32) * 2.0**-32 + 2.0**-33
