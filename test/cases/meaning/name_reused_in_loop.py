# what: a name that stands for something else in the rest of a loop's body carries nothing, as in TileLang
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64,), T.int32), B: T.Tensor((7, 64), T.int32)):
    with T.Kernel(2, threads=32) as block:
        row = block * 32
        for k in T.serial(2):
            for i in T.Parallel(32):
                row = row + i
                B[k, row] = A[row] + k
        t = block * 32 + T.get_thread_binding()
        for k in T.serial(1, 2):
            k = k * 2
            B[k, t] = k
        index = A[t]
        lane = t + 0 * block
        for k in T.serial(2):
            B[3, t] = index
            index = t + k
            lane = lane % 32
            B[4, t] = index + lane
        place = t + 5 * 64
        for k in T.serial(2):
            place = place + k * 64
            B[place // 64, t] = k


def expect(np, rng):
    a, t = rng.integers(0, 99, 64).astype(np.int32), np.arange(64)
    return {"A": a}, {"B": np.stack([a, a + 1, t * 0 + 2, a, t + 1 + t % 32, t * 0, t * 0 + 1]).astype(np.int32)}
