def count(start=0, step=1):
    while True:
        yield start
        start = start + step


def cycle(iterable):
    items = list(iterable)
    while items:
        yield from items


def repeat(item, times=None):
    return (item for _ in (count() if times is None else range(times)))


def _flatten(iterables):
    return (item for iterable in iterables for item in iterable)


class chain:
    def __new__(cls, *iterables):
        return _flatten(iterables)

    from_iterable = staticmethod(_flatten)


def accumulate(iterable, func=None, *, initial=None):
    for position, item in enumerate(iterable if initial is None else chain([initial], iterable)):
        if position == 0:
            total = item
        else:
            total = total + item if func is None else func(total, item)
        yield total


def islice(iterable, *bounds):
    span = slice(*bounds)
    start = span.start or 0
    for position, item in zip(count() if span.stop is None else range(span.stop), iterable):
        if position >= start and (position - start) % (span.step or 1) == 0:
            yield item


def takewhile(predicate, iterable):
    for item in iterable:
        if not predicate(item):
            return
        yield item


def dropwhile(predicate, iterable):
    items = iter(iterable)
    for item in items:
        if not predicate(item):
            yield item
            yield from items


def filterfalse(predicate, iterable):
    return (item for item in iterable if not (predicate or bool)(item))


def compress(data, selectors):
    return (item for item, selected in zip(data, selectors) if selected)


def starmap(function, iterable):
    return (function(*items) for items in iterable)


def pairwise(iterable):
    items = list(iterable)
    return zip(items, items[1:])


def batched(iterable, n):
    items = iter(iterable)
    while batch := tuple(islice(items, n)):
        yield batch


def groupby(iterable, key=None):
    groups = []
    for item in iterable:
        label = item if key is None else key(item)
        if not groups or groups[-1][0] != label:
            groups.append((label, []))
        groups[-1][1].append(item)
    return ((label, iter(items)) for label, items in groups)


def zip_longest(*iterables, fillvalue=None):
    columns = [list(iterable) for iterable in iterables]
    rows = max(map(len, columns), default=0)
    return zip(*[column + [fillvalue] * (rows - len(column)) for column in columns])


def _extend_rows(rows, pool):
    return (row + (item,) for row in rows for item in pool)


def product(*iterables, repeat=1):
    rows = iter([()])
    for pool in [tuple(iterable) for iterable in iterables] * repeat:
        rows = _extend_rows(rows, pool)
    return rows


def _choose(pool, r, rest_after):
    if r == 0:
        return iter([()])
    return ((item, *tail) for i, item in enumerate(pool) for tail in _choose(rest_after(pool, i), r - 1, rest_after))


def permutations(iterable, r=None):
    pool = tuple(iterable)
    return _choose(pool, len(pool) if r is None else r, lambda pool, i: pool[:i] + pool[i + 1 :])


def combinations(iterable, r):
    return _choose(tuple(iterable), r, lambda pool, i: pool[i + 1 :])


def combinations_with_replacement(iterable, r):
    return _choose(tuple(iterable), r, lambda pool, i: pool[i:])
