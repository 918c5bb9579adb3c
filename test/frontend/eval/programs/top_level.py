"""Statements run on demand must give what running them in order gives."""

from dataclasses import dataclass

SIZE = 4
EARLY = SIZE * 2
SIZE = SIZE + 1
if SIZE > 100:
    SIZE = 0
SIZE += 10

ITEMS = [1]
COUNT_BEFORE = len(ITEMS)
ITEMS.append(2)
ALIAS = ITEMS
ALIAS += [3]
LAST = ITEMS.pop()
COUNT_AFTER = len(ITEMS)

TABLE = {"rows": []}
for step in range(3):
    TABLE[step] = step * SIZE
TABLE["rows"].append("row")
TABLE.setdefault("extra", []).append(1)
del TABLE[0]

NESTED = [{"n": 1}, {"n": 2}]
for entry in NESTED:
    entry["n"] *= 10

REGISTRY = {}


def register(function):
    REGISTRY[function.__name__] = function
    return function


@register
def registered():
    return SIZE


def set_mode(value):
    global MODE
    MODE = value


MODE = "default"
set_mode("changed")


def fill(target, value):
    target.append(value)


FILLED = []
fill(FILLED, 5)


@dataclass
class Settings:
    depth: int = 1

    def deepen(self):
        self.depth += 1


SETTINGS = Settings()
SETTINGS.depth = 5
SETTINGS.deepen()
Settings.label = "set later"

try:
    from no_such_package_anywhere import stand_in
except ImportError:

    def stand_in():
        return 1


GONE = 1
del GONE
len = len

if __name__ == "__main__":
    SIZE = -1


def main():
    print(COUNT_AFTER, ITEMS, COUNT_BEFORE, LAST, SIZE, EARLY, TABLE, NESTED, step)
    print({name: f() for name, f in REGISTRY.items()}, MODE, FILLED, SETTINGS, SETTINGS.label, stand_in(), len("ab"))
    try:
        print(GONE)  # noqa: F821
    except NameError:
        print("deleted")
