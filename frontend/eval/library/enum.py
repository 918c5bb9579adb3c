"""There are no metaclasses: `__class_iter__` makes a class iterable, and `__init_subclass__` makes the members."""


class auto:
    pass


def _new_member(cls, name, value, create):
    arguments = value if isinstance(value, tuple) else (value,)
    if create:
        member = create(cls, *arguments)
    else:
        member = object.__new__(cls, value)
    if not hasattr(member, "_value_"):
        member._value_ = value
    member._name_ = name
    cls._initialize_(member, *arguments)
    return member


class Enum:
    def __init_subclass__(cls):
        written = cls.__dict__
        if "__init__" in written:
            cls._initialize_ = written["__init__"]
            del cls.__init__
        if "__new__" in written:
            del cls.__new__
        cls.__members__ = {}
        cls._by_value_ = []
        for name, value in written.items():
            if name.startswith("__") or name[0] == name[-1] == "_":
                continue
            if hasattr(value, "__get__") or (callable(value) and type(value).__name__ == "function"):
                continue
            if isinstance(value, auto):
                earlier = [member.value for member in cls._by_value_]
                value = cls._generate_next_value_(name, 1, len(earlier), earlier)
            member = cls._find_(value)
            if member is None:
                member = _new_member(cls, name, value, written.get("__new__"))
                cls._by_value_.append(member)
            cls.__members__[name] = member
            setattr(cls, name, member)

    def __new__(cls, value, names=None):
        if names is not None:
            names = names.replace(",", " ").split() if isinstance(names, str) else names
            pairs = names if isinstance(names, dict) else [(x, auto()) if isinstance(x, str) else x for x in names]
            return type(value, (cls,), dict(pairs))
        member = value if isinstance(value, cls) else cls._find_(value)
        if member is None:
            member = cls._missing_(value)
        if member is None:
            raise ValueError(f"{value!r} is not a valid {cls.__name__}")
        return member

    def _initialize_(self, *arguments):
        pass

    @classmethod
    def _find_(cls, value):
        return next((member for member in cls._by_value_ if member.value == value), None)

    @classmethod
    def _missing_(cls, value):
        return None

    def _generate_next_value_(name, start, count, last_values):
        return max(last_values) + 1 if last_values else start

    def __class_iter__(cls):
        return iter(cls._by_value_)

    def __class_getitem__(cls, name):
        return cls.__members__[name]

    @property
    def name(self):
        return self._name_

    @property
    def value(self):
        return self._value_

    def __repr__(self):
        return f"<{type(self).__name__}.{self._name_}: {self._value_!r}>"

    def __str__(self):
        return f"{type(self).__name__}.{self._name_}"


class IntEnum(int, Enum):
    def __str__(self):
        return str(self._value_)


class StrEnum(str, Enum):
    def _generate_next_value_(name, start, count, last_values):
        return name.lower()

    def __str__(self):
        return self._value_


class Flag(Enum):
    def _generate_next_value_(name, start, count, last_values):
        return 1 << max(last_values, default=0).bit_length()

    @classmethod
    def _missing_(cls, value):
        combinations = cls._combinations_ = cls.__dict__.get("_combinations_", {})
        if value not in combinations:
            name = "|".join(member.name for member in cls if member.value & value)
            combinations[value] = _new_member(cls, name, value, None)
        return combinations[value]

    def __or__(self, other):
        return type(self)(self.value | type(self)(other).value)

    def __and__(self, other):
        return type(self)(self.value & type(self)(other).value)

    def __xor__(self, other):
        return type(self)(self.value ^ type(self)(other).value)

    def __invert__(self):
        return type(self)(sum({member.value & ~self.value for member in type(self) if member.value.bit_count() == 1}))

    def __contains__(self, other):
        return self & other is other

    def __bool__(self):
        return self.value != 0


class IntFlag(IntEnum, Flag):
    pass


def unique(cls):
    if len(cls.__members__) != len(cls):
        raise ValueError(f"duplicate values found in {cls.__name__}")
    return cls
