from _native import _memoize, _set_field

_ABSENT = object()


def reduce(function, iterable, initial=_ABSENT):
    for item in iterable:
        initial = item if initial is _ABSENT else function(initial, item)
    if initial is _ABSENT:
        raise TypeError("reduce() of empty iterable with no initial value")
    return initial


class partial:
    def __init__(self, func, /, *args, **keywords):
        self.func = func
        self.args = args
        self.keywords = keywords

    def __call__(self, /, *args, **keywords):
        return self.func(*self.args, *args, **(self.keywords | keywords))


def update_wrapper(wrapper, wrapped):
    if hasattr(wrapped, "__name__"):
        wrapper.__name__ = wrapped.__name__
    wrapper.__wrapped__ = wrapped
    return wrapper


def wraps(wrapped):
    return lambda wrapper: update_wrapper(wrapper, wrapped)


def cache(function):
    return _memoize(function, None, False)


def lru_cache(maxsize=128, typed=False):
    if callable(maxsize):
        return _memoize(maxsize, 128, typed)
    return lambda function: _memoize(function, maxsize and max(maxsize, 0), typed)


class cached_property:
    def __init__(self, func):
        self.func = func

    def __set_name__(self, owner, name):
        self.name = name

    def __get__(self, instance, owner):
        if instance is None:
            return self
        value = self.func(instance)
        _set_field(instance, self.name, value, is_cache=True)
        return value


def cmp_to_key(compare):
    class Key:
        def __init__(self, value):
            self.value = value

        def __lt__(self, other):
            return compare(self.value, other.value) < 0

    return Key


def total_ordering(cls):
    less = next(
        derive
        for name, derive in {
            "__lt__": lambda a, b: a < b,
            "__gt__": lambda a, b: b > a,
            "__le__": lambda a, b: a <= b and a != b,
            "__ge__": lambda a, b: not a >= b,
        }.items()
        if hasattr(cls, name)
    )
    for name, method in {
        "__lt__": less,
        "__le__": lambda a, b: less(a, b) or a == b,
        "__gt__": lambda a, b: less(b, a),
        "__ge__": lambda a, b: not less(a, b),
    }.items():
        if not hasattr(cls, name):
            setattr(cls, name, method)
    return cls
