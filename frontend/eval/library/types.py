import abc

from _native import _method

NoneType = type(None)
FunctionType = LambdaType = type(lambda: None)
MethodType = type(_method(len, None))
ModuleType = type(abc)
MappingProxyType = dict


class SimpleNamespace:
    def __init__(self, /, **fields):
        self.__dict__.update(fields)

    def __eq__(self, other):
        return isinstance(other, SimpleNamespace) and self.__dict__ == other.__dict__

    def __repr__(self):
        return f"namespace({', '.join(f'{name}={value!r}' for name, value in self.__dict__.items())})"
