"""Abstract methods are not enforced."""

ABCMeta = type


class ABC:
    pass


def abstractmethod(function):
    return function
