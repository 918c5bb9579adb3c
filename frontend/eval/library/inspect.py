"""Signatures, without annotations: tirc evaluates those only where a dialect needs them."""

from enum import IntEnum
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace

from _native import _parameters_of


class _Kind(IntEnum):
    POSITIONAL_ONLY = 0
    POSITIONAL_OR_KEYWORD = 1
    VAR_POSITIONAL = 2
    KEYWORD_ONLY = 3
    VAR_KEYWORD = 4


class _empty:
    pass


class Parameter:
    POSITIONAL_ONLY, POSITIONAL_OR_KEYWORD, VAR_POSITIONAL, KEYWORD_ONLY, VAR_KEYWORD = _Kind
    empty = _empty

    def __init__(self, name, kind, *, default=_empty):
        self.name = name
        self.kind = kind
        self.default = default

    def _is_variadic(self):
        return self.kind in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)


class BoundArguments:
    def __init__(self, signature, arguments):
        self.signature = signature
        self.arguments = arguments

    def apply_defaults(self):
        absent = {_Kind.VAR_POSITIONAL: (), _Kind.VAR_KEYWORD: {}}
        values = {
            name: self.arguments.get(name, absent.get(each.kind, each.default))
            for name, each in self.signature.parameters.items()
        }
        self.arguments = {name: value for name, value in values.items() if value is not _empty}

    def _split(self):
        args, kwargs, is_in_order = [], {}, True
        for name, each in self.signature.parameters.items():
            if name not in self.arguments:
                is_in_order = False
            elif each.kind == _Kind.VAR_KEYWORD:
                kwargs.update(self.arguments[name])
            elif each.kind == _Kind.VAR_POSITIONAL:
                args.extend(self.arguments[name])
            elif is_in_order and each.kind != _Kind.KEYWORD_ONLY:
                args.append(self.arguments[name])
            else:
                kwargs[name] = self.arguments[name]
        return tuple(args), kwargs

    args = property(lambda self: self._split()[0])
    kwargs = property(lambda self: self._split()[1])


class Signature:
    empty = _empty

    def __init__(self, parameters=()):
        self.parameters = {each.name: each for each in parameters}

    def bind_partial(self, /, *args, **kwargs):
        arguments = {}
        for name, each in self.parameters.items():
            if each.kind == _Kind.VAR_POSITIONAL and args:
                arguments[name], args = args, ()
            elif each.kind == _Kind.VAR_KEYWORD and kwargs:
                arguments[name], kwargs = kwargs, {}
            elif each.kind <= _Kind.POSITIONAL_OR_KEYWORD and args:
                if name in kwargs and each.kind != _Kind.POSITIONAL_ONLY:
                    raise TypeError(f"multiple values for argument {name!r}")
                arguments[name], args = args[0], args[1:]
            elif name in kwargs and each.kind in (_Kind.POSITIONAL_OR_KEYWORD, _Kind.KEYWORD_ONLY):
                arguments[name] = kwargs.pop(name)
        if args:
            raise TypeError("too many positional arguments")
        if kwargs:
            raise TypeError(f"got an unexpected keyword argument {next(iter(kwargs))!r}")
        return BoundArguments(self, arguments)

    def bind(self, /, *args, **kwargs):
        bound = self.bind_partial(*args, **kwargs)
        for name, each in self.parameters.items():
            if name not in bound.arguments and each.default is _empty and not each._is_variadic():
                raise TypeError(f"missing a required argument: {name!r}")
        return bound


def _without_first(function, count=1):
    parameters = list(signature(function).parameters.values())
    positional = len([each for each in parameters if each.kind <= _Kind.POSITIONAL_OR_KEYWORD])
    return parameters[min(count, positional) :]


def _signature_of_partial(call):
    parameters, is_keyword_only = [], False
    for each in _without_first(call.func, len(call.args)):
        is_keyword_only = is_keyword_only or each.name in call.keywords
        if not is_keyword_only or each.kind == _Kind.VAR_KEYWORD:
            parameters.append(each)
        elif each.kind != _Kind.VAR_POSITIONAL:
            default = call.keywords.get(each.name, each.default)
            parameters.append(Parameter(each.name, _Kind.KEYWORD_ONLY, default=default))
    return Signature(parameters)


def unwrap(function):
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function


def signature(function, *, follow_wrapped=True):
    if ismethod(function):
        return Signature(_without_first(function.__func__))
    if follow_wrapped:
        function = unwrap(function)
    if isinstance(function, partial):
        return _signature_of_partial(function)
    if isclass(function):
        return Signature(_without_first(function.__init__))
    rows = _parameters_of(function)
    # A native callable has no `__call__`.
    if rows is None and hasattr(function, "__call__"):  # noqa: B004
        return signature(function.__call__)
    if rows is None:
        raise (ValueError if callable(function) else TypeError)(f"no signature found for {function!r}")
    return Signature(
        Parameter(name, _Kind(kind), default=default[0] if default else _empty) for name, kind, default in rows
    )


def getfullargspec(function):
    parameters = signature(function, follow_wrapped=False).parameters.values()
    names = [[each.name for each in parameters if each.kind == kind] for kind in _Kind]
    defaults = [each for each in parameters if each.default is not _empty]
    return SimpleNamespace(
        args=names[0] + names[1],
        varargs=next(iter(names[2]), None),
        kwonlyargs=names[3],
        varkw=next(iter(names[4]), None),
        defaults=tuple(each.default for each in defaults if each.name not in names[3]) or None,
        kwonlydefaults={each.name: each.default for each in defaults if each.name in names[3]} or None,
    )


def isfunction(value):
    return type(value) is FunctionType


def ismethod(value):
    return type(value) is MethodType


def ismodule(value):
    return type(value) is ModuleType


def isclass(value):
    return isinstance(value, type)
