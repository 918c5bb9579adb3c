from enum import Enum


def _rebuilt(value, convert):
    kind = type(value)
    if kind in (list, tuple, set):
        return kind(map(convert, value))
    if kind is dict:
        return {key: convert(item) for key, item in value.items()}
    if isinstance(value, (type, Enum)) or not hasattr(value, "__dict__"):
        return value
    result = object.__new__(kind, *[map(convert, value)] * isinstance(value, tuple))
    result.__dict__.update(_rebuilt(dict(value.__dict__), convert))
    if isinstance(value, dict):
        dict.update(result, _rebuilt(dict(value), convert))
    if isinstance(value, list):
        list.extend(result, map(convert, value))
    return result


def copy(value):
    if type(value) is set:
        return value.copy()
    return _rebuilt(value, lambda item: item)


def deepcopy(value):
    copies = {}

    def convert(item):
        if not isinstance(item, (list, tuple, set, dict)) and not hasattr(item, "__dict__"):
            return item
        if id(item) not in copies:
            copies[id(item)] = item, _rebuilt(item, convert)
        return copies[id(item)][1]

    return convert(value)
