# what: a name, an item, an attribute, a nonlocal or a global that a device `if` changes has the value of the arm taken
# arch: sm_90a
from types import SimpleNamespace

import tilelang.language as T

OFFSET = 0


def set_offset(value):
    global OFFSET
    OFFSET = value


def make_counter():
    count = 0

    def add(step):
        nonlocal count
        count += step
        return count

    return add


@T.prim_func
def main(A: T.Tensor((32, 2), T.int32), B: T.Tensor((32, 9), T.int32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        low, high = A[t, 0], A[t, 1]
        flag, items, table, state, add = 0, [1, 5], {"n": 1}, SimpleNamespace(n=1), make_counter()
        if low > high:
            low, high = high, low
            flag = 1
            items[0] = 2
            set_offset(7)
            add(3)
            either = low
        else:
            table["n"] = (4, 5)[flag]  # This arm sees the constant 0.
            if low == high:
                state.n += high
            either = 50
        for k, value in enumerate([low, high, flag, items[0] + items[1], table["n"], state.n, OFFSET, add(1), either]):
            B[t, k] = value


def expect(np, rng):
    a = rng.integers(0, 3, (32, 2)).astype(np.int32)
    rows = [[y, x, 1, 7, 1, 1, 7, 4, y] if x > y else [x, y, 0, 6, 4, 1 + y * (x == y), 0, 1, 50] for x, y in a]
    return {"A": a}, {"B": np.array(rows, np.int32)}
