from _math import *  # noqa: F403
from _math import frexp, isfinite, sqrt

pi = 3.141592653589793
e = 2.718281828459045
tau = 2 * pi
inf = float("inf")
nan = float("nan")


def _integer(number):
    if isinstance(number, float):
        raise TypeError("'float' object cannot be interpreted as an integer")
    return number


def _natural(number):
    if _integer(number) < 0:
        raise ValueError("the argument must not be negative")
    return number


def gcd(*integers):
    result = 0
    for number in integers:
        while _integer(number):
            result, number = number, result % number
    return abs(result)


def lcm(*integers):
    result = 1
    for number in integers:
        result = abs(result * number) // (gcd(result, number) or 1)
    return result


def prod(iterable, /, *, start=1):
    for item in iterable:
        start = start * item
    return start


def factorial(n):
    return prod(range(2, _natural(n) + 1))


def perm(n, k=None):
    k = n if k is None else k
    return prod(range(_natural(n) - _natural(k) + 1, n + 1)) if k <= n else 0


def comb(n, k):
    return perm(n, k) // factorial(k)


def isqrt(n):
    root = 1 << (_natural(n).bit_length() + 1) // 2
    while root * root > n:
        root = (root + n // root) // 2
    return root


def fsum(iterable):
    terms = [float(item) for item in iterable]
    if not all(isfinite(term) for term in terms):
        return sum(terms)
    # Every float is a whole multiple of 2**-1074.
    parts = [frexp(term) for term in terms]
    return sum(int(mantissa * 2**53) << (exponent + 1074) for mantissa, exponent in parts) / 2 ** (1074 + 53)


def hypot(*coordinates):
    return sqrt(fsum(x * x for x in coordinates))


def isclose(a, b, *, rel_tol=1e-9, abs_tol=0.0):
    return a == b or (isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


def degrees(x):
    return x * (180 / pi)


def radians(x):
    return x * (pi / 180)
