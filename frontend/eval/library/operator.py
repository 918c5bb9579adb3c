from _native import abs  # noqa: F401


def add(a, b):
    return a + b


def sub(a, b):
    return a - b


def mul(a, b):
    return a * b


def matmul(a, b):
    return a @ b


def truediv(a, b):
    return a / b


def floordiv(a, b):
    return a // b


def mod(a, b):
    return a % b


def pow(a, b):
    return a**b


def lshift(a, b):
    return a << b


def rshift(a, b):
    return a >> b


def and_(a, b):
    return a & b


def or_(a, b):
    return a | b


def xor(a, b):
    return a ^ b


def lt(a, b):
    return a < b


def le(a, b):
    return a <= b


def eq(a, b):
    return a == b


def ne(a, b):
    return a != b


def ge(a, b):
    return a >= b


def gt(a, b):
    return a > b


def is_(a, b):
    return a is b


def is_not(a, b):
    return a is not b


def neg(a):
    return -a


def pos(a):
    return +a


def invert(a):
    return ~a


def not_(a):
    return not a


def truth(a):
    return bool(a)


def index(a):
    return a.__index__()


def contains(container, item):
    return item in container


def getitem(container, key):
    return container[key]


def _getter(get, keys):
    if len(keys) == 1:
        return lambda source: get(source, keys[0])
    return lambda source: tuple(get(source, key) for key in keys)


def itemgetter(*keys):
    return _getter(getitem, keys)


def _follow(source, path):
    for name in path.split("."):
        source = getattr(source, name)
    return source


def attrgetter(*paths):
    return _getter(_follow, paths)


def methodcaller(name, /, *args, **kwargs):
    return lambda source: getattr(source, name)(*args, **kwargs)
