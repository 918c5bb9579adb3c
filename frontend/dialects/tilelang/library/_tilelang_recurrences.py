"""The XORWOW and MRG32k3a generators, seeded and divided into sequences as cuRAND does it.

Each is a linear recurrence. So `n` steps equal a polynomial in one step: x^n modulo the characteristic polynomial,
which repeated squaring gives.
"""

import tilelang.language as T


def _array(values):
    array = T.alloc_local((len(values),), T.uint32)
    for place, value in enumerate(values):
        array[place] = value
    return array


def _items(array):
    return [array[place] for place in range(array.shape[0])]


def _assign(array, values):
    array[:] = T.Shuffle([T.uint32(value) for value in values], range(len(values)))


class _Recurrence:
    """A subclass gives `step` on a state, `times_x` on a polynomial, and `evaluate` of one of those at either."""

    @T.macro
    def skip(self, state, stride, count):
        """Takes `count` times the steps that the polynomial `stride` stands for."""
        power = _array(stride)
        left = T.alloc_var(T.uint64, init=count)
        while left != 0:
            if left & 1:
                self.evaluate(power, self.step, state)
            left >>= 1
            if left != 0:
                self.evaluate(power, self.times_x, power)


def _words(number):
    return [number >> 32 * place & 0xFFFFFFFF for place in range(5)]


class _XorShift(_Recurrence):
    """160 bits, whose coefficients are single bits."""

    X = _words(2)
    X_160 = _words(0x00000F0E0F3C0035000621210861003000060001)
    X_SEQUENCE = _words(0x947E6DD2930052D41A87DAD077BBC24826294934)  # x^(2^67)

    def step(self, state):
        first, *rest = _items(state)
        mixed = first ^ first >> 2
        _assign(state, [*rest, rest[-1] ^ rest[-1] << 4 ^ mixed ^ mixed << 1])

    def times_x(self, polynomial):
        words = _items(polynomial)
        carries = [T.uint32(0), *[word >> 31 for word in words]]
        _assign(polynomial, [words[i] << 1 ^ carries[i] ^ carries[5] * T.uint32(self.X_160[i]) for i in range(5)])

    @T.macro
    def evaluate(self, polynomial, advance, operand):
        term, total = _array(_items(operand)), _array([0] * 5)
        for word in T.unroll(5):
            for bit in T.serial(32):
                if polynomial[word] >> T.uint32(bit) & 1:
                    _assign(total, [a ^ b for a, b in zip(_items(total), _items(term), strict=True)])
                advance(term)
        _assign(operand, _items(total))


class _Modular(_Recurrence):
    """Three numbers, of which the next is a weighted sum modulo a prime."""

    X = [0, 1, 0]

    def __init__(self, modulus, weights, sequence):
        self.modulus, self.weights, self.X_SEQUENCE = modulus, [weight % modulus for weight in weights], sequence

    def multiply_add(self, a, b, c=0):
        return (T.uint64(a) * T.uint64(b) + T.uint64(c)) % T.uint64(self.modulus)

    def step(self, state):
        total = 0
        for weight, number in zip(self.weights, _items(state), strict=True):
            total = self.multiply_add(weight, number, total) if weight else total
        _assign(state, [*_items(state)[1:], total])

    def times_x(self, polynomial):
        *lower, top = _items(polynomial)
        _assign(polynomial, [self.multiply_add(top, *pair) for pair in zip(self.weights, [0, *lower], strict=True)])

    @T.macro
    def evaluate(self, polynomial, advance, operand):
        term, total = _array(_items(operand)), _array([0] * 3)
        for degree in T.unroll(3):
            for place in T.unroll(3):
                total[place] = self.multiply_add(polynomial[degree], term[place], total[place])
            advance(term)
        _assign(operand, _items(total))


def _start(recurrence, values, sequence, position):
    state = _array(values)
    recurrence.skip(state, recurrence.X_SEQUENCE, sequence)
    recurrence.skip(state, recurrence.X, position)
    return state


class Xorwow:
    _COUNTER_STEP = 362437

    def __init__(self, seed, sequence, position):
        low = (T.uint32(seed) ^ 0xAAD26B49) * T.uint32(1099087573)
        high = (T.uint32(seed >> 32) ^ 0xF7DCEFDD) * T.uint32(2591861531)
        self.counter = _array([6615241 + low + high + T.uint32(position) * self._COUNTER_STEP])
        first = [123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low]
        self.state = _start(_XorShift(), first, sequence, position)

    @T.macro
    def word(self):
        _XorShift().step(self.state)
        self.counter[0] += self._COUNTER_STEP
        return self.state[4] + self.counter[0]


class Mrg32k3a:
    # The last of each is x^(2^76).
    _PARTS = (
        _Modular(2**32 - 209, [-810728, 1403580, 0], [82758667, 1871391091, 4127413238]),
        _Modular(2**32 - 22853, [-1370589, 0, 527612], [1511326704, 3759209742, 1610795712]),
    )

    def __init__(self, seed, sequence, position):
        low, high = (T.Select(seed == 0, 1, T.uint32(x)) for x in (seed ^ 0x55555555, seed >> 32 ^ 0xAAAAAAAA))
        self.states = [
            _start(part, [part.multiply_add(factor, 12345) for factor in factors], sequence, position)
            for part, factors in zip(self._PARTS, ([low, high, low], [high, low, high]), strict=True)
        ]

    @T.macro
    def _number(self):
        """From 1 to the first modulus."""
        for part, state in zip(self._PARTS, self.states, strict=True):
            part.step(state)
        a, b = (state[2] for state in self.states)
        return T.float64(a - b + T.Select(a > b, 0, T.uint32(self._PARTS[0].modulus)))

    def word(self):
        return T.uint32(self._number() * T.float64(1.000000048662))

    def fraction(self, bits):
        return T.cast(self._number() * T.float64(1 / (self._PARTS[0].modulus + 1)), f"float{bits}")
