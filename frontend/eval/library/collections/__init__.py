def _add_tuple_fields(cls, names, defaults):
    def create(cls, /, *args, **kwargs):
        values = dict(zip(names, args))
        for name in kwargs:
            if name in values or name not in names:
                raise TypeError(f"{cls.__name__}() got an unexpected or repeated argument '{name}'")
        values = defaults | values | kwargs
        if len(args) > len(names) or len(values) < len(names):
            raise TypeError(f"{cls.__name__}() takes the arguments {', '.join(names)}")
        return tuple.__new__(cls, [values[name] for name in names])

    def describe(self):
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in zip(names, self))})"

    cls.__new__ = create
    cls._fields = cls.__match_args__ = names
    cls._field_defaults = defaults
    cls._make = classmethod(lambda cls, items: cls(*items))
    cls._asdict = lambda self: dict(zip(names, self))
    cls._replace = lambda self, /, **changes: type(self)(**(self._asdict() | changes))
    if not hasattr(cls, "__repr__"):
        cls.__repr__ = describe
    for position, name in enumerate(names):
        setattr(cls, name, property(lambda self, position=position: self[position]))
    return cls


def namedtuple(typename, field_names, *, defaults=None, module=None):
    names = tuple(field_names.replace(",", " ").split() if isinstance(field_names, str) else field_names)
    values = tuple(defaults or ())
    return _add_tuple_fields(type(typename, (tuple,), {}), names, dict(zip(names[len(names) - len(values) :], values)))


class OrderedDict(dict):
    def move_to_end(self, key, last=True):
        moved = {key: self.pop(key)}
        entries = dict(self) | moved if last else moved | dict(self)
        self.clear()
        self.update(entries)

    def popitem(self, last=True):
        key = list(self)[-1 if last else 0]
        return key, self.pop(key)


class defaultdict(dict):
    def __init__(self, default_factory=None, /, *args, **entries):
        super().__init__(*args, **entries)
        self.default_factory = default_factory

    def __missing__(self, key):
        if self.default_factory is None:
            raise KeyError(key)
        value = self[key] = self.default_factory()
        return value

    def copy(self):
        return defaultdict(self.default_factory, self)


class Counter(dict):
    def __init__(self, items=(), /, **counts):
        self.update(items, **counts)

    def __missing__(self, key):
        return 0

    def update(self, items=(), /, **counts):
        for key, count in [*(items.items() if isinstance(items, dict) else ((x, 1) for x in items)), *counts.items()]:
            self[key] += count

    def most_common(self, n=None):
        return sorted(self.items(), key=lambda entry: entry[1], reverse=True)[:n]
