"""The builtins that are not native. Like every module here, it is run by tirc and not by CPython."""

from _native import _fields_of, _in_any_order, _is_unordered, _method, _names_of, _set_field


class BaseException:
    def __new__(cls, *args, **kwargs):
        self = object.__new__(cls)
        self.args = args
        return self

    def __init__(self, *args):
        self.args = args

    def __str__(self):
        if len(self.args) == 1:
            return str(self.args[0])
        return str(self.args) if self.args else ""

    def __repr__(self):
        return f"{type(self).__name__}({repr(list(self.args))[1:-1]})"


SystemExit = type("SystemExit", (BaseException,), {})
KeyboardInterrupt = type("KeyboardInterrupt", (BaseException,), {})
Exception = type("Exception", (BaseException,), {})
ArithmeticError = type("ArithmeticError", (Exception,), {})
OverflowError = type("OverflowError", (ArithmeticError,), {})
ZeroDivisionError = type("ZeroDivisionError", (ArithmeticError,), {})
AssertionError = type("AssertionError", (Exception,), {})
AttributeError = type("AttributeError", (Exception,), {})
ImportError = type("ImportError", (Exception,), {})
ModuleNotFoundError = type("ModuleNotFoundError", (ImportError,), {})
LookupError = type("LookupError", (Exception,), {})
IndexError = type("IndexError", (LookupError,), {})
MemoryError = type("MemoryError", (Exception,), {})
NameError = type("NameError", (Exception,), {})
UnboundLocalError = type("UnboundLocalError", (NameError,), {})
OSError = IOError = EnvironmentError = type("OSError", (Exception,), {})
FileNotFoundError = type("FileNotFoundError", (OSError,), {})
RuntimeError = type("RuntimeError", (Exception,), {})
NotImplementedError = type("NotImplementedError", (RuntimeError,), {})
RecursionError = type("RecursionError", (RuntimeError,), {})
TypeError = type("TypeError", (Exception,), {})
ValueError = type("ValueError", (Exception,), {})
Warning = type("Warning", (Exception,), {})
UserWarning = type("UserWarning", (Warning,), {})
DeprecationWarning = type("DeprecationWarning", (Warning,), {})
FutureWarning = type("FutureWarning", (Warning,), {})
RuntimeWarning = type("RuntimeWarning", (Warning,), {})


class KeyError(LookupError):
    def __str__(self):
        return repr(self.args[0]) if len(self.args) == 1 else super().__str__()


class property:
    def __init__(self, fget=None, fset=None, fdel=None, doc=None):
        self.fget = fget
        self.fset = fset

    def __get__(self, instance, owner):
        return self if instance is None else self.fget(instance)

    def __set__(self, instance, value):
        if self.fset is None:
            raise AttributeError(f"property '{self.fget.__name__}' has no setter")
        self.fset(instance, value)

    def setter(self, fset):
        return property(self.fget, fset)


class StopIteration(Exception):
    @property
    def value(self):
        return self.args[0] if self.args else None


class staticmethod:
    def __init__(self, function):
        self.__func__ = function

    def __get__(self, instance, owner):
        return self.__func__

    def __call__(self, /, *args, **kwargs):
        return self.__func__(*args, **kwargs)


class classmethod:
    def __init__(self, function):
        self.__func__ = function

    def __get__(self, instance, owner):
        return _method(self.__func__, owner)


class _Fields(dict):
    """An instance's __dict__, which writes through."""

    def __init__(self, instance):
        super().__init__(_fields_of(instance))
        self._instance = instance

    def __setitem__(self, name, value):
        super().__setitem__(name, value)
        _set_field(self._instance, name, value)

    def __delitem__(self, name):
        super().__delitem__(name)
        delattr(self._instance, name)

    def update(self, source=(), /, **entries):
        for name, value in dict(source, **entries).items():
            self[name] = value


class _Globals:
    """A module's __dict__, which writes through."""

    def __init__(self, module):
        self._module = module

    def __getitem__(self, name):
        if name not in self:
            raise KeyError(name)
        return getattr(self._module, name)

    def __setitem__(self, name, value):
        setattr(self._module, name, value)

    def __delitem__(self, name):
        delattr(self._module, name)

    def __contains__(self, name):
        return (name in _names_of(self._module) or name in ("__name__", "__file__")) and hasattr(self._module, name)

    def __iter__(self):
        return iter([name for name in _names_of(self._module) if hasattr(self._module, name)])

    def keys(self):
        return list(self)

    def values(self):
        return [self[name] for name in self]

    def items(self):
        return [(name, self[name]) for name in self]

    def get(self, name, default=None):
        return self[name] if name in self else default

    def setdefault(self, name, default=None):
        if name not in self:
            self[name] = default
        return self[name]

    def update(self, source=(), /, **entries):
        for name, value in dict(source, **entries).items():
            self[name] = value


def vars(instance):
    return instance.__dict__


def all(iterable):
    for item in _in_any_order(iterable):
        if not item:
            return False
    return True


def any(iterable):
    for item in _in_any_order(iterable):
        if item:
            return True
    return False


def sum(iterable, /, start=0):
    iterable = iter(iterable)
    if _is_unordered(iterable):
        iterable = list(iterable)
        if all(isinstance(item, int) for item in iterable):
            iterable = _in_any_order(iterable)
    for item in iterable:
        start = start + item
    return start


def map(function, *iterables):
    if len(iterables) == 1:
        return (function(item) for item in iter(iterables[0]))
    return (function(*items) for items in zip(*iterables))


def filter(function, iterable):
    return (item for item in iterable if (item if function is None else function(item)))


def reversed(sequence):
    if hasattr(sequence, "__reversed__"):
        return sequence.__reversed__()
    if isinstance(sequence, range):
        return iter(sequence[::-1])
    return iter(list(sequence)[::-1])


def bin(number):
    return format(number, "#b")


def oct(number):
    return format(number, "#o")


def hex(number):
    return format(number, "#x")


def _round_to_tens(number, digits):
    unit = 10**-digits
    count, rest = divmod(number, unit)
    if 2 * rest > unit or (2 * rest == unit and count % 2):
        count += 1
    return count * unit


def _modular_power(base, exponent, modulus):
    if exponent < 0:
        base, exponent = _modular_inverse(base, modulus), -exponent
    result = 1
    while exponent:
        if exponent & 1:
            result = result * base % modulus
        base = base * base % modulus
        exponent >>= 1
    return result % modulus


def _modular_inverse(number, modulus):
    a, b, x, y = number % abs(modulus), abs(modulus), 1, 0
    while b:
        a, b, x, y = b, a % b, y, x - a // b * y
    if a != 1:
        raise ValueError("base is not invertible for the given modulus")
    return x
