"""Marks for an external profiler. They do not change what a kernel computes, and emit nothing."""

import contextlib


def mark(name, payload=None):
    pass


def payload(value, dtype=None):
    return value


def range_push(name, payload=None):
    pass


def range_pop(name=None):
    pass


@contextlib.contextmanager
def range(name, payload=None):
    yield


range_start = range_push
range_end = range_pop
