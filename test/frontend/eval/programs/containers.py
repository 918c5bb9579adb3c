import copy
from collections import Counter, OrderedDict, defaultdict, namedtuple
from collections.abc import Iterable, Sequence


def lists():
    bounds = [None, -9, -2, 0, 1, 4, 9]
    for step in [None, 2, -1, -3]:
        for start in bounds:
            print([(list(range(6))[start:stop:step], range(1, 12, 2)[start:stop:step]) for stop in bounds])
            items = list(range(6))
            del items[start::step]
            print(items)
    items = [3, 1, 2]
    alias = items
    items += (5,)
    items.insert(-1, 9)
    items.extend(items)
    items[1:3] = "ab"
    items[::4] = [0, 0, 0]
    print(items.pop(), items.pop(0), items.remove("a"), alias, items.index(9), items.count(0))
    items.append(items)
    print(items, [0] * 3, 2 * (1,), (1, 2) < (1, 3), [1] < [1, 0], (1,) == [1], (), [[]] * -1)
    items.clear()
    words = ["bb", "a", "cc", "d"]
    print(sorted(words, key=len), sorted(words, key=len, reverse=True), list(reversed(words)), sorted({3, 1, 2}))
    first, *middle, (a, b) = 1, 2, 3, "xy"
    print(first, middle, a, b, [*middle, *"z"], list(zip(words, range(3))), list(enumerate("ab", 1)))
    print(5 in range(1, 9, 2), 4 in range(1, 9, 2), len(range(9, 0, -4)), range(0) == range(3, 3), slice(2).indices(9))


def tables():
    table = {"a": 1, (1, 2): 2, **{"b": 3}}
    del table["a"]
    table["a"] = 4
    table.update([("c", 5)], d=6)
    print(table, table.keys(), table.values(), table.items(), table.get("z"), table.pop("z", 0), table.popitem())
    print(table.setdefault("e", []), table | {"b": 0}, dict.fromkeys("ab", 0), {1: 2, 3: 4} == {3: 4, 1: 2})
    print("a" in table.keys(), sorted(table.keys() & {"a", "z"}), {v: k for k, v in zip("ab", (1, 2))})
    left, right = {1, 2, 3}, frozenset({3, 4})
    print(left | right, left & right, left - right, left ^ right, right | left, left >= {1}, left < left, set())
    left.add(7)
    left -= {1}
    left.discard(9)
    print(left, left.union([0]), left.isdisjoint([5]), {right: 1}[frozenset([4, 3])], {x % 3 for x in range(9)})
    for action in [lambda: table["q"], lambda: {[]: 1}, lambda: [1][1], lambda: [table.pop(k) for k in table]]:
        try:
            action()
        except Exception as error:
            print(type(error).__name__)


def library():
    Point = namedtuple("Point", "x y z", defaults=[9])
    point = Point(1, y=2)
    print(point, point.z, point[:2], point._replace(x=5), point._asdict(), point == (1, 2, 9), {point: 1}[1, 2, 9])
    groups = defaultdict(list)
    groups["k"].append(1)
    ordered = OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    print(dict(groups), list(ordered), Counter("abbccc").most_common(2), isinstance(groups, dict))
    nested = {"k": [[1], point]}
    deep, shallow = copy.deepcopy(nested), copy.copy(nested)
    nested["k"][0].append(2)
    print(deep, shallow, [isinstance(x, kind) for x in (1, "a", {}) for kind in (Iterable, Sequence, int | str)])


def set_order():
    print(list({128, 64, 1}), list({-1, 5, 9, -20}), list({(64, 32), (128, 64), (32, 32)}))
    for count in range(1, 90, 4):
        print(list({i * i * 8 - 40 for i in range(count)}), list({(i, (i << 40,)) for i in range(count)}))


def main():
    set_order()
    lists()
    tables()
    library()
