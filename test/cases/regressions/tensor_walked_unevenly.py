# what: a parallel loop meets its own stores again at offsets from a table, from a variable, in another row or mirrored
import tilelang.language as T


@T.prim_func
def walk(Offsets: T.Tensor((4,), T.int32), A: T.Tensor((9, 256), T.int32)):
    with T.Kernel(1, threads=128):
        for k in range(4):
            offset = Offsets[k]
            for i in T.Parallel(128):
                A[0, offset + i] += 1
        start = T.alloc_var(T.int32)
        while start < 100:
            for i in T.Parallel(128):
                A[1, start + i] += 1
            start += 33
        for k in range(4):
            for i in T.Parallel(128):
                A[2 + k // 2, k * 33 + i] += 1
        for k in range(4):
            for i in T.Parallel(128):
                A[4 + k, i] = 1
                A[5 + k, 127 - i] = 2
        if T.get_thread_binding() < 32:
            T.copy(A[8, 0:128], A[8, 128:256])


def expect(np, rng):
    offsets, a = np.int32([5, 70, 38, 0]), np.zeros((9, 256), np.int32)
    for k in range(4):
        a[0, offsets[k] :][:128] += 1
        a[[1, 2 + k // 2], k * 33 : k * 33 + 128] += 1
    a[4:8, :128], a[8] = 1, 2
    return {"Offsets": offsets, "A": 0 * a}, {"A": a}
