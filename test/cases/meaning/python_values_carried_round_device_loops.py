# what: each iteration of a device loop starts from what the last one left in a name, an item or an attribute
# arch: sm_90a
from types import SimpleNamespace

import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((32, 8), T.int32), B: T.Tensor((32, 9), T.float32), C: T.Tensor((32, 8), T.int32), n: T.int32):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        total, best, previous, last, state = 0, A[t, 0], t, -1, SimpleNamespace(count=0)
        for k in T.serial(n):
            total += A[t, k] * 0.5
            if A[t, k] > best:
                best = A[t, k]
                state.count += 1
            C[t, k] = A[t, k] - previous
            previous = A[t, k]
            last = k
        B[t, 0], B[t, 1], B[t, 2], B[t, 3] = total, best, state.count, last

        until_zero = 0
        for k in range(8):
            until_zero += 1
            if A[t, k] == 0:
                break
            if A[t, k] == 1:
                continue
            until_zero += 10
        B[t, 4] = until_zero

        power = 1
        while power < t:
            power *= 2
        B[t, 5] = power

        seen, stride = [], 1
        for k in range(3):
            seen.append(A[t, stride])
            stride *= 2
        B[t, 6] = sum(seen)

        sums = [0, 0]
        for _ in T.serial(2):
            for k in T.serial(n):
                sums[0] += A[t, k]
                sums[1] += sums[0]
        B[t, 7], B[t, 8] = sums


def expect(np, rng):
    a = rng.integers(0, 9, (32, 8)).astype(np.int32)
    rows = []
    for t, row in enumerate(a.tolist()):
        records = sum(x > max(row[:k]) for k, x in enumerate(row) if k)
        reached = row[: row.index(0) + 1] if 0 in row else row
        rows.append(
            [sum(row) / 2, max(row), records, 7, sum(11 if x > 1 else 1 for x in reached)]
            + [1 << max(t - 1, 0).bit_length(), row[1] + row[2] + row[4], 2 * sum(row), np.cumsum(row * 2).sum()]
        )
    c = np.diff(a, prepend=np.arange(32)[:, None]).astype(np.int32)
    return {"A": a, "n": 8}, {"B": np.array(rows, np.float32), "C": c}
