# what: `and` and `or` of run-time numbers give one of them, in a kernel and in plain Python; `A[-i]` counts from the end
# arch: sm_90a
import tilelang.language as T


def steps_to_zero(x):
    count = 0
    while x != 0 and count < 2:
        x, count = x - 1, count + 1
    return count


@T.prim_func
def main(A: T.Tensor((32, 2), T.int32), B: T.Tensor((32, 6), T.int32)):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            x, y = A[i, 0], A[i, 1]
            B[i, 0] = x or 7
            B[i, 1] = x and y
            B[i, 2] = (x > 1 and y) or -1
            B[i, 3] = 5 if x and y or x == 3 else 6
            B[i, 4] = steps_to_zero(x)
            B[i, 5] = A[-i, 1]


def expect(np, rng):
    a = np.stack([np.arange(32) % 4, np.arange(32) // 4 % 4], 1).astype(np.int32)
    rows = [
        [x or 7, x and y, (x > 1 and y) or -1, 5 if x and y or x == 3 else 6, min(x, 2), a[-i, 1]]
        for i, (x, y) in enumerate(a.tolist())
    ]
    return {"A": a}, {"B": np.array(rows, np.int32)}
