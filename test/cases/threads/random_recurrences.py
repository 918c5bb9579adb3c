# what: the XORWOW and MRG32k3a generators start at their seed, sequence and offset, and give cuRAND's numbers
# arch: sm_80
# tolerance: 1e-5
import tilelang.language as T


@T.prim_func
def draw(Out: T.Tensor((2, 3, 6), T.float64), seed: T.int64):
    with T.Kernel(1, threads=3):
        me = T.get_thread_binding()
        for kind, generator in enumerate(["curandStateXORWOW_t", "curandStateMRG32k3a_t"]):
            T.rng_init(seed, me * 5, 9, generator=generator)
            word = T.rng_rand()
            Out[kind, me, 0], Out[kind, me, 1] = (word >> 16) / 65536.0, (word & 0xFFFF) / 65536.0
            Out[kind, me, 2] = T.rng_rand_float()
            Out[kind, me, 3] = T.rng_rand_float(dist="normal")
            Out[kind, me, 4] = T.rng_rand_float(bit=64)
            Out[kind, me, 5] = T.rng_rand_float(bit=64, dist="normal")


def expect(np, rng):
    low, high = 7, 3

    def after(matrix, state, steps, modulus):
        for bit in reversed(bin(steps)[2:]):
            state = matrix @ state % modulus if bit == "1" else state
            matrix = matrix @ matrix % modulus
        return state

    def xorshift(v):
        t = v[0] ^ v[0] >> 2
        return [*v[1:], (v[4] ^ v[4] << 4 ^ t ^ t << 1) % 2**32]

    def bits(v):
        return np.array([word >> bit & 1 for word in v for bit in range(32)], float)

    def xorwow(sequence):
        a, b = (low ^ 0xAAD26B49) * 1099087573, (high ^ 0xF7DCEFDD) * 2591861531
        first = [x % 2**32 for x in (123456789 + a, 362436069 ^ a, 521288629 + b, 88675123 ^ b, 5783321 + a)]
        matrix = np.array([bits(xorshift([1 << i >> 32 * w & 2**32 - 1 for w in range(5)])) for i in range(160)]).T
        v = [int(x) for x in after(matrix, bits(first), sequence * 2**67 + 9, 2).reshape(5, 32) @ 2.0 ** np.arange(32)]
        w = [((v := xorshift(v))[4] + 6615241 + a + b + 362437 * count) % 2**32 for count in range(10, 20)]
        wide = [((w[at] ^ w[at + 1] << 21) + 0.5) / 2**53 for at in (4, 6, 8)]
        return w[0], [(x + 0.5) / 2**32 for x in w[1:4]] + wide

    def mrg(sequence):
        a, b, m1, m2 = low ^ 0x55555555, high ^ 0xAAAAAAAA, 2**32 - 209, 2**32 - 22853
        parts = []
        for m, last, seeds in (m1, [-810728, 1403580, 0], [a, b, a]), (m2, [-1370589, 0, 527612], [b, a, b]):
            matrix = np.array([[0, 1, 0], [0, 0, 1], last], object)
            state = after(matrix, np.array(seeds, object) * 12345, sequence * 2**76 + 9, m)
            parts.append([(state := matrix @ state % m)[2] for _ in range(7)])
        numbers = [x - y if x > y else x - y + m1 for x, y in zip(*parts, strict=True)]
        return int(numbers[0] * 1.000000048662), [x / (m1 + 1) for x in numbers[1:]]

    def row(word, u):
        normals = [np.sqrt(-2 * np.log(u[at])) * np.sin(2 * np.pi * u[at + 1]) for at in (1, 4)]
        return [(word >> 16) / 65536, word % 65536 / 65536, u[0], normals[0], u[3], normals[1]]

    assert (xorwow(5)[0], mrg(5)[0]) == (1427910810, 2161518902)  # From cuRAND itself.
    return {"seed": high << 32 | low}, {"Out": np.array([[row(*f(me * 5)) for me in range(3)] for f in (xorwow, mrg)])}
