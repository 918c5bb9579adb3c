# what: comparisons, look-ups and plain functions give Python's answer for each run-time value
# arch: sm_90a
import functools

import tilelang.language as T

SCALES = {0: 10, 1: 20, (2, 0): 30}
WEIGHTS = [3, 5, 7, 9]


def nonzero(x):
    if x == 0:
        return 1
    return x


@functools.cache
def sign(x):
    if x < 2:
        return -1
    return 0 if x == 2 else 1


def describe(x):
    match x:
        case 0 | 3:
            return 100, 1
        case _:
            return x, 2


def width(x):
    return len("wide" if x != 1 else "thin!")


@T.prim_func
def main(A: T.Tensor((32, 2), T.int32), B: T.Tensor((32, 14), T.int32)):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            x, y = A[i, 0], A[i, 1]
            B[i, 0] = nonzero(A[i, 0])
            B[i, 1] = sign(x) + 10 * sign(y)
            B[i, 2] = SCALES.get(x, -1)
            B[i, 3] = SCALES.get((x, y), -1)
            B[i, 4] = x in (0, 3)
            B[i, 5] = x not in {1, 2}
            B[i, 6] = 2 in [x, y]
            B[i, 7] = (x, y) != (2, 0)
            B[i, 8] = [0, 1, 1, y].count(x)
            B[i, 9] = [2, 1, x].index(x)
            B[i, 10] = sorted([x, y, 2])[1]
            B[i, 11] = WEIGHTS[i % 4]
            B[i, 12], B[i, 13] = describe(x)
            B[i, 13] *= width(y)


def expect(np, rng):
    a = np.stack([np.arange(32) % 4, np.arange(32) // 4 % 4], 1).astype(np.int32)
    scales = {0: 10, 1: 20, (2, 0): 30}
    rows = [
        [x or 1, np.sign(x - 2) + 10 * np.sign(y - 2), scales.get(x, -1), scales.get((x, y), -1)]
        + [x in (0, 3), x not in {1, 2}, 2 in [x, y], (x, y) != (2, 0), [0, 1, 1, y].count(x), [2, 1, x].index(x)]
        + [sorted([x, y, 2])[1], [3, 5, 7, 9][i % 4], 100 if x in (0, 3) else x]
        + [(1 if x in (0, 3) else 2) * (5 if y == 1 else 4)]
        for i, (x, y) in enumerate(a.tolist())
    ]
    return {"A": a}, {"B": np.array(rows, np.int32)}
