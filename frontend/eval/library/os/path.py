"""Works on names alone, and never looks at a file."""

import os

sep = "/"


def isabs(path):
    return os.fspath(path).startswith("/")


def join(path, *parts):
    path = os.fspath(path)
    for part in map(os.fspath, parts):
        if isabs(part) or not path:
            path = part
        else:
            path += part if path.endswith("/") else "/" + part
    return path


def split(path):
    head, slash, tail = os.fspath(path).rpartition("/")
    return head.rstrip("/") or head + slash, tail


def dirname(path):
    return split(path)[0]


def basename(path):
    return split(path)[1]


def splitext(path):
    if "." not in basename(path).lstrip("."):
        return path, ""
    stem, dot, suffix = path.rpartition(".")
    return stem, dot + suffix


def normpath(path):
    parts = []
    for part in os.fspath(path).split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", ".") and not (part == ".." and isabs(path)):
            parts.append(part)
    return "/" * isabs(path) + "/".join(parts) or "."


def abspath(path):
    return normpath(path) if isabs(path) else os.getcwd()


realpath = abspath
