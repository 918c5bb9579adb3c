# what: every thread's update counts beside a break, a while or a shuffle, and one under a barrier is the block's
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((96, 4), "int32"), Out: T.Tensor((10,), "int32"), Groups: T.Tensor((3, 4), "int32"), n: T.int32):
    with T.Kernel(1, threads=96):
        t = T.get_thread_binding()
        S = T.alloc_shared((4,), "int32")
        T.clear(S)
        for k in T.serial(4):
            if A[t, k] == 2:
                S[0] += k + 1
                break
        for k in T.serial(4):
            if A[t, k] < 0:
                break
            Out[1] += 1
        for k in T.serial(4):
            if A[t, k] * 96 + t > Out[2]:
                Out[2] = A[t, k] * 96 + t
                continue
        left = T.alloc_var("int32")
        left = A[t, 0]
        if left > 0:
            while left > 0:
                left -= 2
            S[1] += 1 - left

        total = T.alloc_var("int32")
        total = A[t, 1]
        for step in T.unroll(5):
            total += T.shfl_xor(total, 1 << step)
        if t % 32 == 0 and total > 0:
            Out[4] += total
        if total > 0:
            Groups[0, t // 32] += 1
        if t < 32 and total > -1000:
            Out[5] += 1
        if T.shfl_down(A[t, 2], 1) > 0:
            Out[6] += 1
        if A[t, 0] > -100:
            T.sync_threads()
            Out[7] += 1
        if t >= n:
            Out[8] += 1
            Groups[1, t % 4] += 1
        if A[t, 3] > 0:
            Groups[2, t % 4] += A[t, 3]
        Out[0] = S[0]
        Out[3] = S[1]


def expect(np, rng):
    a = rng.integers(-2, 4, (96, 4)).astype(np.int32)
    out, groups = np.zeros(10, np.int32), np.zeros((3, 4), np.int32)
    inputs = {"A": a, "Out": out.copy(), "Groups": groups.copy(), "n": 40}
    totals, lanes = a[:, 1].reshape(3, 32).sum(1), a[:, 2].reshape(3, 32)
    out[0] = ((a == 2).argmax(1) + 1)[(a == 2).any(1)].sum()
    out[1] = np.cumprod(a >= 0, axis=1).sum()
    out[2] = (a * 96 + np.arange(96)[:, None]).max()
    out[3] = (1 + a[:, 0] % 2)[a[:, 0] > 0].sum()
    out[4] = totals[totals > 0].sum()
    out[6] = (np.hstack([lanes[:, 1:], lanes[:, -1:]]) > 0).sum()
    out[[5, 7, 8]] = 1
    groups[0, :3], groups[1] = totals > 0, 1
    groups[2] = np.maximum(a[:, 3], 0).reshape(-1, 4).sum(0)
    return inputs, {"Out": out, "Groups": groups}
