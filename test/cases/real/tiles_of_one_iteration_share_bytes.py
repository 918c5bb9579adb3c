# what: tiles that are allocated above a loop, and overwritten in each iteration, share bytes if they must; a carried one keeps its own
# arch: sm_80
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((3, 96, 128), T.int32), B: T.Tensor((3, 96, 128), T.int32), n: T.int32):
    with T.Kernel(1, threads=256):
        first, second, third, carried = (T.alloc_shared((96, 128), T.int32) for _ in range(4))
        for k in T.serial(n):
            for i, j in T.Parallel(96, 128):
                first[i, j] = A[k, i, j] + 1
            for i, j in T.Parallel(96, 128):
                second[i, j] = first[95 - i, j] * 2
            for i, j in T.Parallel(96, 128):
                third[i, j] = second[i, 127 - j] + 3
            for i, j in T.Parallel(96, 128):
                if k == 0:
                    carried[i, j] = 0
            for i, j in T.Parallel(96, 128):
                carried[i, j] += third[95 - i, j]
            T.copy(carried, B[k, :, :])


def expect(np, rng):
    a = rng.integers(0, 99, (3, 96, 128)).astype(np.int32)
    return {"A": a, "n": 3}, {"B": np.cumsum((a[:, :, ::-1] + 1) * 2 + 3, axis=0).astype(np.int32)}
