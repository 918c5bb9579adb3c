"""There are no metaclasses: `object.__new__` calls `__check_abstract__`."""


def _is_abstract(member):
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return type(function) is type(_is_abstract) and hasattr(function, "__isabstractmethod__")


class ABC:
    __slots__ = ()

    @classmethod
    def __check_abstract__(cls):
        members = {}
        for each in reversed(cls.__mro__):
            members |= each.__dict__
        for name, member in members.items():
            if type(member) in _WRAPPERS and _is_abstract(member):
                raise TypeError(f"Can't instantiate abstract class {cls.__name__} with abstract method {name}")


def abstractmethod(function):
    function.__isabstractmethod__ = True
    return function


ABCMeta = ABC  # As a metaclass, it becomes a base.
_WRAPPERS = (type(abstractmethod), property, classmethod, staticmethod)
