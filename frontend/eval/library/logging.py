"""Logs at compile time go nowhere."""

NOTSET, DEBUG, INFO, WARNING, ERROR, CRITICAL = range(0, 60, 10)


def _ignore(*arguments, **options):
    pass


class Logger:
    def __getattr__(self, name):
        return _ignore


def getLogger(name=None):
    return Logger()


basicConfig = critical = debug = error = exception = info = log = warning = _ignore
