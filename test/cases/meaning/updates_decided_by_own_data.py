# what: where each thread's data or loop decides whether it updates a common element, every update counts
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((96,), "int32"), Out: T.Tensor((6,), "int32"), Kept: T.Tensor((96,), "int32"), n: T.int32):
    with T.Kernel(1, threads=96):
        t = T.get_thread_binding()
        count = T.alloc_shared((1,), "int32")
        count[0] = 0
        value = A[t]
        if value > 0:
            Kept[count[0]] = t
            count[0] += 1
        else:
            Out[1] -= value
        Out[0] = count[0]
        for i in T.serial(t, n, 32):
            Out[2] += A[i]
        if t < 64 and value == 1:
            old = Out[3]
            Out[3] = old + 1
        if t < n:  # Nothing here is a thread's own, so it happens once.
            Out[4] += 1
        if t == n:
            Out[5] = Out[5] * 3 + value


def expect(np, rng):
    a = rng.integers(-2, 3, 96).astype(np.int32)
    kept = np.zeros(96, np.int32)
    kept[: (a > 0).sum()] = np.flatnonzero(a > 0)
    strided = sum(a[t:70:32].sum() for t in range(96))
    out = [(a > 0).sum(), 1 - a[a <= 0].sum(), 1 + strided, 1 + (a[:64] == 1).sum(), 2, 3 + a[70]]
    inputs = {"A": a, "Out": np.ones(6, np.int32), "Kept": 0 * kept, "n": 70}
    return inputs, {"Out": np.array(out, np.int32), "Kept": kept}
