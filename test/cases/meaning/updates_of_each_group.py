# what: threads that share an element and a value update it once, also where shuffles gave them the value
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128,), "int32"), Sums: T.Tensor((3, 8), "int32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
        total = T.warp_reduce_sum(A[t])
        Sums[0, t // 32] += total
        Sums[1, t % 8] += A[t % 8]
        if t < 32:
            Sums[2, 0] += total
            if A[t] == T.warp_reduce_max(A[t]):
                Sums[2, 1] += 1
        if A[t] > Sums[2, 2]:
            Sums[2, 2] = A[t]
            Sums[2, 3] = t


def expect(np, rng):
    a = rng.integers(0, 4, 128).astype(np.int32)
    a[[40, 77]] = 8, 9
    sums = np.ones((3, 8), np.int32)
    sums[0, :4] += a.reshape(4, 32).sum(1)
    sums[1] += a[:8]
    sums[2, :4] = 1 + a[:32].sum(), 1 + (a[:32] == 3).sum(), 9, 77
    return {"A": a, "Sums": np.ones_like(sums)}, {"Sums": sums}
