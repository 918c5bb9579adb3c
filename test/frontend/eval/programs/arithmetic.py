import math
import operator


def attempt(function, *args):
    try:
        return function(*args)
    except (ArithmeticError, ValueError, TypeError) as error:
        return type(error).__name__


def main():
    integers = [0, 1, -1, 7, -3, True, 2**31, 2**63 - 1, -(2**63), 2**64 + 5, -(10**30)]
    floats = [0.0, -0.0, 0.1, -2.5, 1e300, math.inf, math.nan]
    for name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "and_", "or_", "xor", "lt", "eq", "ge", "ne"]:
        for a in integers + floats:
            print(name, a, [attempt(getattr(operator, name), a, b) for b in integers + floats])
    for a in integers:
        print([attempt(f, a, b) for f in (operator.lshift, operator.rshift, pow) for b in (-1, 0, 1, 3, 64, 70)])
        print(-a, ~a, +a, abs(a), a.bit_length(), a.bit_count(), float(a), hex(a), bin(a), oct(a), divmod(a, 7))
    for x in [0.5, 1.5, 2.5, -0.5, 2.675, 1e15, 1e16, 1e-4, 1e-5, 123456.789, 1e22, -3.0]:
        print(x, round(x), round(x, 2), round(x, -1) == 0, int(x), math.floor(x), math.ceil(x), x.is_integer())
    print(round(1250, -2), round(1350, -2), round(7, 3), pow(3, 200, 1000), pow(3, -1, 7), 2**-2, 64**-0.5)
    print(2**53 + 1 == 2.0**53, 2**53 + 1 > 2.0**53, {1: "a", 1.0: "b", True: "c"}, {2**70: 1}[2.0**70])
    for text in ["12", " -7 ", "1_000", "0x1f", "", "1.5", "1e3", "-inf", "nan", "abc", "9" * 30]:
        print(attempt(int, text), attempt(int, text, 16), attempt(int, text, 0), attempt(float, text))
    print(0xFFFF_FFFF_FFFF_FFFF, 0x1_0000_0000_0000_0000, 0b101, 0o17, 1 < 2 < 3, 1 < 3 < 2, 0 or 5, 2 and 0, not 0)
    print(min(3, 1, 2), max([1, 5.0, 5]), min("b", "a"), max([], default=4), max(["a", "ccc"], key=len), sum(range(9)))
    print(math.gcd(12, -18), math.lcm(4, 6), math.prod([2, 3, 4]), math.isqrt(10**20 + 1), math.isqrt(0))
    print(math.comb(10, 3), math.perm(5), math.factorial(25), math.fsum([0.1] * 10), math.hypot(3, 4))
    print(math.log2(1024), math.log(8, 2), math.log(math.e), math.sqrt(2), math.pow(2, 10), math.frexp(12.0))
    print([attempt(f, x) for f in (math.sqrt, math.log, math.exp, math.ceil) for x in (-1, 0, 1000, math.inf, "a")])
    print(math.isclose(1, 1 + 1e-10), math.isnan(math.nan), math.copysign(2, -0.0), math.degrees(math.pi))
