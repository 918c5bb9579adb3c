MISSING = object()
KW_ONLY = object()


class InitVar:
    pass


class FrozenInstanceError(AttributeError):
    pass


class Field:
    def __init__(
        self, *, default=MISSING, default_factory=MISSING, init=True, repr=True, hash=None, compare=True,
        metadata=None, kw_only=MISSING,
    ):  # fmt: skip
        self.default = default
        self.default_factory = default_factory
        self.init = init
        self.repr = repr
        self.hash = hash
        self.compare = compare
        self.metadata = metadata or {}
        self.kw_only = kw_only


field = Field


def _collect_fields(cls, kw_only):
    found = {}
    for base in cls.__mro__[:0:-1]:
        found |= base.__dict__.get("__dataclass_fields__", {})
    for name, annotation in cls.__dict__.get("__annotation_heads__", {}).items():
        kw_only = kw_only or annotation == "KW_ONLY"
        if annotation == "KW_ONLY" or "ClassVar" in annotation:
            continue
        member = getattr(cls, name, MISSING)
        entry = found[name] = member if type(member) is Field else Field(default=member)
        entry.name = name
        entry.type = cls.__annotations__[name]
        entry._is_init_var = annotation == "InitVar"
        if entry.kw_only is MISSING:
            entry.kw_only = kw_only
        if entry is member:
            delattr(cls, name) if entry.default is MISSING else setattr(cls, name, entry.default)
    return found


def _bind(cls, args, kwargs):
    names = cls.__match_args__
    if len(args) > len(names):
        raise TypeError(f"{cls.__name__}() takes at most {len(names)} positional arguments, but got {len(args)}")
    given = dict(zip(names, args))
    for name in kwargs:
        if name in given:
            raise TypeError(f"{cls.__name__}() got multiple values for argument '{name}'")
        if name not in cls.__dataclass_fields__ or not cls.__dataclass_fields__[name].init:
            raise TypeError(f"{cls.__name__}() got an unexpected keyword argument '{name}'")
    return given | kwargs


def _make_init(cls):
    def __init__(self, /, *args, **kwargs):
        given = _bind(cls, args, kwargs)
        passed_on = []
        for name, entry in cls.__dataclass_fields__.items():
            if name in given:
                value = given[name]
            elif entry.default_factory is not MISSING:
                value = entry.default_factory()
            elif entry.default is not MISSING:
                value = entry.default
            elif entry.init:
                raise TypeError(f"{cls.__name__}() is missing a value for '{name}'")
            else:
                continue
            passed_on.append(value) if entry._is_init_var else object.__setattr__(self, name, value)
        if hasattr(self, "__post_init__"):
            self.__post_init__(*passed_on)

    return __init__


def _key(instance):
    return tuple(getattr(instance, entry.name) for entry in fields(instance) if entry.compare)


def _comparison(test):
    return lambda self, other: test(_key(self), _key(other)) if type(other) is type(self) else NotImplemented


def _describe(self):
    shown = [f"{entry.name}={getattr(self, entry.name)!r}" for entry in fields(self) if entry.repr]
    return f"{type(self).__name__}({', '.join(shown)})"


def _refuse_assignment(self, name, value):
    raise FrozenInstanceError(f"cannot assign to field '{name}'")


def dataclass(
    cls=None, /, *, init=True, repr=True, eq=True, order=False, unsafe_hash=False, frozen=False, match_args=True,
    kw_only=False, slots=False, weakref_slot=False,
):  # fmt: skip
    def decorate(cls):
        cls.__dataclass_fields__ = entries = _collect_fields(cls, kw_only)
        cls.__match_args__ = tuple(name for name, entry in entries.items() if entry.init and not entry.kw_only)
        written = cls.__dict__
        for name, is_wanted, method in [
            ("__init__", init, _make_init(cls)),
            ("__repr__", repr, _describe),
            ("__eq__", eq, _comparison(lambda a, b: a == b)),
            ("__lt__", order, _comparison(lambda a, b: a < b)),
            ("__le__", order, _comparison(lambda a, b: a <= b)),
            ("__hash__", unsafe_hash or (eq and frozen), lambda self: hash(_key(self))),
            ("__setattr__", frozen, _refuse_assignment),
        ]:
            if is_wanted and name not in written:
                setattr(cls, name, method)
        return cls

    return decorate if cls is None else decorate(cls)


def is_dataclass(value):
    return hasattr(value, "__dataclass_fields__")


def fields(value):
    return tuple(entry for entry in value.__dataclass_fields__.values() if not entry._is_init_var)


def replace(instance, /, **changes):
    kept = {entry.name: getattr(instance, entry.name) for entry in fields(instance) if entry.init}
    return type(instance)(**(kept | changes))


def _converted(value, pack):
    if is_dataclass(value) and not isinstance(value, type):
        return pack([(entry.name, _converted(getattr(value, entry.name), pack)) for entry in fields(value)])
    if type(value) in (list, tuple):
        return type(value)(_converted(item, pack) for item in value)
    if type(value) is dict:
        return {key: _converted(item, pack) for key, item in value.items()}
    return value


def asdict(instance, *, dict_factory=dict):
    return _converted(instance, dict_factory)


def astuple(instance):
    return _converted(instance, lambda pairs: tuple(value for _, value in pairs))
