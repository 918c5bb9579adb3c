"""Methods of the builtin types: `str_split` is `str.split`. A prefix may also name a group of types."""

from _native import (
    _in_any_order,
    _plain,
    _refuse,
    _set_difference,
    _set_intersection,
    _set_keep_common,
    _set_remove_all,
    _set_symmetric_difference,
    _set_toggle_all,
    _set_update,
)

_ABSENT = object()


# Special methods, for subclasses that call their base's.


def container___len__(self):
    return len(_plain(self))


def container___iter__(self):
    return iter(_plain(self))


def container___contains__(self, item):
    return item in _plain(self)


def container___getitem__(self, index):
    return _plain(self)[index]


def mutable___setitem__(self, index, value):
    _plain(self)[index] = value


def mutable___delitem__(self, index):
    del _plain(self)[index]


# Numbers.


def int___index__(self):
    return int(self)


int___int__ = int___index__


def int_bit_count(self):
    return bin(self).count("1")


def float_is_integer(self):
    return self % 1 == 0


int_is_integer = float_is_integer


def float_as_integer_ratio(self):
    denominator = 1
    while self != int(self):
        self, denominator = self * 2, denominator * 2
    return int(self), denominator


# Tuples and lists.


def sequence_count(self, value):
    return len([item for item in self if item is value or item == value])


def sequence_index(self, value, start=0, stop=None):
    for position in range(len(self))[start:stop]:
        if self[position] is value or self[position] == value:
            return position
    raise ValueError(f"{value!r} is not in {type(self).__name__}")


def list_extend(self, items):
    _plain(self)[len(self) :] = items


def list_insert(self, position, item):
    _plain(self)[position:position] = [item]


def list_pop(self, position=-1):
    if not self:
        raise IndexError("pop from empty list")
    items = _plain(self)
    item = items[position]
    del items[position]
    return item


def list_remove(self, value):
    del _plain(self)[self.index(value)]


def list_clear(self):
    del _plain(self)[:]


def list_copy(self):
    return list(self)


def list_reverse(self):
    _plain(self)[:] = _plain(self)[::-1]


def list_sort(self, *, key=None, reverse=False):
    _plain(self)[:] = sorted(self, key=key, reverse=reverse)


# Dicts.


class _View:
    def __init__(self, name, mapping, pick):
        self._name = name
        self._mapping = _plain(mapping)
        self._pick = pick

    def __iter__(self):
        return self._pick(self._mapping)

    def __len__(self):
        return len(self._mapping)

    def __repr__(self):
        return f"dict_{self._name}({list(self)})"

    def __eq__(self, other):
        return isinstance(other, (_View, set, frozenset)) and len(self) == len(other) and self <= other

    def __le__(self, other):
        return all(item in other for item in self)

    def __ge__(self, other):
        return all(item in self for item in other)

    def __and__(self, other):
        if type(other) is set and len(self) <= len(other):
            return other.intersection(self)
        if isinstance(other, _View) and len(other) > len(self):
            return other & self
        return {item for item in other if item in self}

    def __or__(self, other):
        return _combined(self, _set_update, other)

    def __ror__(self, other):
        return _combined(other, _set_update, self)

    def __sub__(self, other):
        return _combined(self, _set_remove_all, other)

    def __rsub__(self, other):
        return _combined(other, _set_remove_all, self)

    def __xor__(self, other):
        return _combined(self, _set_toggle_all, other)

    def __rxor__(self, other):
        return _combined(other, _set_toggle_all, self)

    def isdisjoint(self, other):
        return not self & other

    __rand__ = __and__


def _combined(left, change, right):
    result = set(left._mapping if isinstance(left, _View) and left._name == "keys" else left)
    change(result, right)
    return result


def dict_keys(self):
    return _View("keys", self, iter)


def dict_values(self):
    return _View("values", self, lambda mapping: (mapping[key] for key in mapping))


def dict_items(self):
    return _View("items", self, lambda mapping: ((key, mapping[key]) for key in mapping))


def dict_update(self, source=(), /, **entries):
    mapping = _plain(self)
    mapping |= source
    mapping |= entries


def dict_setdefault(self, key, default=None):
    if key not in self:
        self[key] = default
    return self[key]


def dict_pop(self, key, default=_ABSENT):
    if key not in self and default is not _ABSENT:
        return default
    value = _plain(self)[key]
    del self[key]
    return value


def dict_popitem(self):
    if not self:
        raise KeyError("popitem(): dictionary is empty")
    key = list(self)[-1]
    return key, self.pop(key)


def dict_clear(self):
    for key in _in_any_order(list(self)):
        del self[key]


def dict_copy(self):
    return dict(self)


@classmethod
def dict_fromkeys(cls, keys, value=None):
    return cls({key: value for key in keys})


# Sets.


def frozenset_copy(self):
    return type(_plain(self))(_plain(self))


def frozenset_union(self, *others):
    result = _plain(self) | set()
    for other in others:
        if other is not self:
            _set_update(result, other)
    return result


def frozenset_difference(self, *others):
    result = _set_difference(self, others[0]) if others else self.copy()
    for other in others[1:]:
        _set_remove_all(result, other)
    return result


def frozenset_intersection(self, *others):
    result = self if others else self.copy()
    for other in others:
        result = _set_intersection(result, other)
    return result


def frozenset_symmetric_difference(self, other):
    return _set_symmetric_difference(self, other)


def frozenset_issubset(self, other):
    return self <= set(other)


def frozenset_issuperset(self, other):
    return self >= set(other)


def frozenset_isdisjoint(self, other):
    return not self & set(other)


def set_update(self, *others):
    for other in others:
        _set_update(self, other)


def set_difference_update(self, *others):
    for other in others:
        _set_remove_all(self, other)


def set_intersection_update(self, *others):
    for other in others:
        _set_keep_common(self, other)


def set_symmetric_difference_update(self, other):
    _set_toggle_all(self, other)


def set_remove(self, item):
    if item not in self:
        raise KeyError(item)
    self.discard(item)


# Strings. Letters, digits and spaces are ASCII's.

_LOWER = "abcdefghijklmnopqrstuvwxyz"
_UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_DIGITS = "0123456789"
_SPACE = " \t\n\r\f\v"


def _affixes(affix):
    return affix if isinstance(affix, tuple) else (affix,)


def str_startswith(self, prefix, start=None, end=None):
    return any(self[start:end][: len(each)] == each for each in _affixes(prefix))


def str_endswith(self, suffix, start=None, end=None):
    return any(not each or self[start:end][-len(each) :] == each for each in _affixes(suffix))


def str_removeprefix(self, prefix):
    return self[len(prefix) if self.startswith(prefix) else 0 :]


def str_removesuffix(self, suffix):
    return self[: len(self) - (len(suffix) if self.endswith(suffix) else 0)]


def str_rfind(self, sub, start=None, end=None):
    first, last, _ = slice(start, end).indices(len(self))
    found = self[first:last][::-1].find(sub[::-1])
    return -1 if found < 0 else last - found - len(sub)


def _found(position):
    if position < 0:
        raise ValueError("substring not found")
    return position


def str_index(self, sub, start=None, end=None):
    return _found(self.find(sub, start, end))


def str_rindex(self, sub, start=None, end=None):
    return _found(self.rfind(sub, start, end))


def str_count(self, sub, start=None, end=None):
    return len(self[start:end].split(sub)) - 1 if sub else len(self[start:end]) + 1


def str_lstrip(self, chars=None):
    start = 0
    while start < len(self) and self[start] in (_SPACE if chars is None else chars):
        start += 1
    return self[start:]


def str_rstrip(self, chars=None):
    return self[::-1].lstrip(chars)[::-1]


def str_strip(self, chars=None):
    return self.lstrip(chars).rstrip(chars)


def _split_at_spaces(text, maxsplit):
    parts = []
    start = None
    for position, letter in enumerate(text + " "):
        if letter in _SPACE:
            if start is not None:
                parts.append(text[start:position])
            start = None
        elif start is None:
            if len(parts) == maxsplit:
                return parts + [text[position:]]
            start = position
    return parts


def str_split(self, sep=None, maxsplit=-1):
    if sep is None:
        return _split_at_spaces(self, maxsplit)
    if not sep:
        raise ValueError("empty separator")
    parts = []
    start = 0
    while len(parts) != maxsplit and (end := self.find(sep, start)) >= 0:
        parts.append(self[start:end])
        start = end + len(sep)
    return parts + [self[start:]]


def str_rsplit(self, sep=None, maxsplit=-1):
    return [part[::-1] for part in self[::-1].split(sep and sep[::-1], maxsplit)][::-1]


def str_splitlines(self, keepends=False):
    lines = self.split("\n")
    ended = [line + "\n" if keepends else line.removesuffix("\r") for line in lines[:-1]]
    return ended + lines[-1:] if lines[-1] else ended


def str_partition(self, sep):
    parts = self.split(sep, 1)
    return (parts[0], sep, parts[1]) if len(parts) == 2 else (parts[0], "", "")


def str_rpartition(self, sep):
    parts = self.rsplit(sep, 1)
    return (parts[0], sep, parts[1]) if len(parts) == 2 else ("", "", parts[0])


def str_replace(self, old, new, count=-1):
    if old:
        return new.join(self.split(old, count))
    return "".join([new + letter if count < 0 or i < count else letter for i, letter in enumerate([*self, ""])])


def _ascii(text):
    if not text.isascii():
        _refuse("the case and class of letters beyond ASCII are not known at compile time")
    return text


def _translated(text, old, new):
    return "".join([new[old.find(letter)] if letter in old else letter for letter in _ascii(text)])


def _made_of(text, letters):
    return len(text) > 0 and all(letter in letters for letter in _ascii(text))


def str_isascii(self):
    return max(self, default="") < "\x80"


def str_lower(self):
    return _translated(self, _UPPER, _LOWER)


str_casefold = str_lower


def str_upper(self):
    return _translated(self, _LOWER, _UPPER)


def str_swapcase(self):
    return _translated(self, _LOWER + _UPPER, _UPPER + _LOWER)


def str_capitalize(self):
    return self[:1].upper() + self[1:].lower()


def str_title(self):
    return "".join([letter.lower() if last.isalpha() else letter.upper() for last, letter in zip(" " + self, self)])


def str_isdigit(self):
    return _made_of(self, _DIGITS)


str_isdecimal = str_isnumeric = str_isdigit


def str_isalpha(self):
    return _made_of(self, _LOWER + _UPPER)


def str_isalnum(self):
    return _made_of(self, _LOWER + _UPPER + _DIGITS)


def str_isspace(self):
    return _made_of(self, _SPACE)


def str_isidentifier(self):
    return _made_of(self, _LOWER + _UPPER + _DIGITS + "_") and self[0] not in _DIGITS


def str_islower(self):
    return self == self.lower() != self.upper()


def str_isupper(self):
    return self == self.upper() != self.lower()


def str_ljust(self, width, fillchar=" "):
    return self + fillchar * (width - len(self))


def str_rjust(self, width, fillchar=" "):
    return fillchar * (width - len(self)) + self


def str_center(self, width, fillchar=" "):
    missing = width - len(self)
    return (fillchar * (missing // 2 + (missing & width & 1)) + self).ljust(width, fillchar)


def str_zfill(self, width):
    sign = self[:1] if self[:1] in ("+", "-") else ""
    return sign + self[len(sign) :].rjust(width - len(sign), "0")


def str_format(self, /, *args, **kwargs):
    from _formatting import fill_braces

    return fill_braces(self, args, kwargs, iter(range(len(args) + 1)))


def str___mod__(self, values):
    from _formatting import fill_percents

    return fill_percents(self, values)
