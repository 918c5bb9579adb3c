"""`__class_accepts__` tells isinstance() which other values to accept."""

from _native import _is_iterable


class _Interface:
    def __class_getitem__(cls, parameters):
        return cls


class Callable(_Interface):
    __class_accepts__ = callable


class Iterable(_Interface):
    __class_accepts__ = _is_iterable


class Iterator(_Interface):
    def __class_accepts__(value):
        return _is_iterable(value) and iter(value) is value


class Sequence(_Interface):
    def __class_accepts__(value):
        return isinstance(value, (list, tuple, str, range))


class Mapping(_Interface):
    def __class_accepts__(value):
        return isinstance(value, dict)
