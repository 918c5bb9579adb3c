import contextlib
import functools
import itertools as it

calls = 0


def signature(a, b=2, /, c=3, *rest, d, e=5, **others):
    return a, b, c, rest, d, e, others


def counted(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        global calls
        calls += 1
        return function(*args, **kwargs)

    return wrapper


@counted
def double(x: "int") -> int:
    return 2 * x


@functools.lru_cache(maxsize=None)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.lru_cache(typed=True)
def spelled(value):
    return repr(value)


def closures():
    total = 0

    def add(n):
        nonlocal total
        total += n

    add(3)
    late = [lambda: i for i in range(3)]
    early = [lambda i=i: i for i in range(3)]
    print(total, [f() for f in late + early], [y for x in range(5) if (y := x * x) > 3], y)
    print([(i, j) for i in range(3) for j in range(i) if i + j != 2])


def cleanup(mode):
    for _ in range(2):
        try:
            if mode == "raise":
                raise KeyError("k")
            if mode == "return":
                return "returned"
            if mode == "break":
                break
        except (ValueError, LookupError) as error:
            print("caught", error, repr(error), error.args)
            continue
        else:
            print("no error")
        finally:
            print("finally", double(1))
    else:
        return "exhausted"


def walk(tree):
    if isinstance(tree, int):
        yield tree
        return 1
    count = 0
    for child in tree:
        below = yield from walk(child)
        count += below
    return count


def echo():
    received = None
    while received != "stop":
        try:
            received = yield received
            if received == 0:
                raise ValueError("zero")
        except ValueError as error:
            yield str(error)
        finally:
            yield "tidy"
    else:
        with announced("inner"):
            yield "last"


@contextlib.contextmanager
def announced(name):
    print("enter", name)
    try:
        yield name.upper()
    except ZeroDivisionError:
        print("swallowed")
    finally:
        print("exit", name)


def describe(value):
    match value:
        case 0 | None:
            return "nothing"
        case [first, *rest] if rest:
            return first, rest
        case {"kind": kind, **rest}:
            return kind, rest
        case str() as text:
            return text
        case int(n):
            return -n
        case _:
            return "other"


def main():
    print(signature(1, d=4), signature(*range(5), **{"d": 0, "a": 9}), functools.partial(signature, 1, d=2)(3, e=0))
    for args, kwargs in [((), {"d": 1}), ((1, 2, 3), {"c": 1, "d": 1}), ((1,), {})]:
        with contextlib.suppress(TypeError):
            print("unreachable", signature(*args, **kwargs))
    print(double(4), double.__name__, calls, fibonacci(90), functools.reduce(lambda a, b: a * b, range(1, 6)))
    print(spelled(1), spelled(1.0), spelled(True))
    closures()
    for mode in ["raise", "return", "break", "none"]:
        print(cleanup(mode))
    print(list(walk([1, [2, [3]], 4])), [describe(x) for x in (0, (1, 2), [1], {"kind": 1, "n": 2}, "s", 5)])
    talk = echo()
    print(next(talk), talk.send(1), next(talk), talk.send(0), next(talk), next(talk), talk.send("stop"), list(talk))
    with announced("a") as a, announced("b"):
        print(a, 1 / 0)
    try:
        try:
            assert 1 > 2, "order"
        except AssertionError:
            raise
    except Exception as error:
        print(repr(error))
    print(next(x for x in it.count() if x * x > 50), list(it.islice(it.cycle("ab"), 1, 6, 2)), any([]), all([]))
    print(list(it.product("ab", range(2))), list(it.product([0, 1], repeat=2)), list(it.chain([1], "a")))
    print(list(it.permutations("abc", 2)), list(it.combinations(range(4), 2)), list(it.accumulate([1, 2, 3])))
    print([(k, list(g)) for k, g in it.groupby("aabc")], list(it.zip_longest("ab", [1])), list(it.pairwise("abc")))
    print(list(map(pow, [2, 3], [3, 2])), list(filter(None, [0, 1])), list(it.dropwhile(bool, [1, 0, 1])))
    print(sorted([3, 1, 2], key=functools.cmp_to_key(lambda a, b: b - a)), list(it.chain.from_iterable(["ab", "c"])))
