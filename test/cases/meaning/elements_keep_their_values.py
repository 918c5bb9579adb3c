# what: an element in a list, a dict, an attribute or a plain function's variable keeps its value when the memory changes
# arch: sm_90a
from types import SimpleNamespace

import tilelang.language as T


def swap(A, t):
    first = A[t, 2]
    A[t, 2] = A[t, 3]
    A[t, 3] = first


@T.macro
def take(A, t):
    old = A[t, 4]
    A[t, 4] = 0
    return old


@T.prim_func
def main(A: T.Tensor((32, 8), T.int32), B: T.Tensor((32, 3), T.int32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        pair = [A[t, k] for k in (0, 1)]
        A[t, 0] = pair[0] + pair[1]
        A[t, 1] = pair[0] - pair[1]
        swap(A, t)
        B[t, 0] = A[t, 4] + take(A, t)
        step = {"by": A[t, 5] + 1}
        for _ in T.serial(3):
            A[t, 5] += step["by"]
        S = T.alloc_shared((32,), T.int32)
        T.copy(A[:, 6], S)
        kept = SimpleNamespace(value=S[31 - t])
        T.copy(A[:, 7], S)
        B[t, 1] = kept.value
        B[t, 2] = max(pair)


def expect(np, rng):
    a = rng.integers(1, 99, (32, 8)).astype(np.int32)
    x = a.T
    after = np.stack([x[0] + x[1], x[0] - x[1], x[3], x[2], 0 * x[4], 4 * x[5] + 3, x[6], x[7]], 1)
    return {"A": a}, {"A": after, "B": np.stack([2 * x[4], x[6][::-1], np.maximum(x[0], x[1])], 1)}
