"""A build must not depend on the environment, which therefore starts empty."""

environ = {}
name = "posix"
sep = "/"
curdir = "."
pardir = ".."


def getenv(key, default=None):
    return environ.get(key, default)


def fspath(path):
    return path if isinstance(path, str) else path.__fspath__()
