from functools import wraps


class _GeneratorContext:
    def __init__(self, generator):
        self.generator = generator

    def __enter__(self):
        return next(self.generator)

    def __exit__(self, kind, error, traceback):
        try:
            next(self.generator) if error is None else self.generator.throw(error)
        except StopIteration:
            return True
        raise RuntimeError("generator didn't stop")


def contextmanager(function):
    return wraps(function)(lambda *args, **kwargs: _GeneratorContext(function(*args, **kwargs)))


class nullcontext:
    def __init__(self, enter_result=None):
        self.enter_result = enter_result

    def __enter__(self):
        return self.enter_result

    def __exit__(self, kind, error, traceback):
        return False


class suppress(nullcontext):
    def __init__(self, *exceptions):
        super().__init__()
        self.exceptions = exceptions

    def __exit__(self, kind, error, traceback):
        return isinstance(error, self.exceptions)
