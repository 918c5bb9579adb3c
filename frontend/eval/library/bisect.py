def _first_where(is_past, items, low, high, key):
    high = len(items) if high is None else high
    while low < high:
        middle = (low + high) // 2
        if is_past(items[middle] if key is None else key(items[middle])):
            high = middle
        else:
            low = middle + 1
    return low


def bisect_left(a, x, lo=0, hi=None, *, key=None):
    return _first_where(lambda item: not item < x, a, lo, hi, key)


def bisect_right(a, x, lo=0, hi=None, *, key=None):
    return _first_where(lambda item: x < item, a, lo, hi, key)


def insort_left(a, x, lo=0, hi=None, *, key=None):
    a.insert(bisect_left(a, x if key is None else key(x), lo, hi, key=key), x)


def insort_right(a, x, lo=0, hi=None, *, key=None):
    a.insert(bisect_right(a, x if key is None else key(x), lo, hi, key=key), x)


bisect, insort = bisect_right, insort_right
