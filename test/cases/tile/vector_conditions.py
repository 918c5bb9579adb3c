# what: vectors are compared, combined and chosen between lane by lane
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((32, 8), T.float32), B: T.Tensor((32, 5, 4), T.float32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        low = A[t, 0:4] + 0
        is_small = low < 2 and low > -3
        B[t, 0, 0:4] = T.if_then_else(is_small, A[t, 4:8], -1.0)
        B[t, 1, 0:4] = -A[t, 0:4] if not is_small or t == 3 else low
        B[t, 2, 0:4] = T.Select(T.Or(A[t, 0:4] == A[t, 4:8], T.Not(is_small)), 1.0, 0.0)
        B[t, 3, 0:4] = max(abs(A[t, 0:4]), 3) + T.round(low / 4)
        B[t, 4, 0:4] = T.cast(low * 1.5, T.int32)


def expect(np, rng):
    a = rng.integers(-9, 9, (32, 8)).astype(np.float32)
    t, low, high = np.arange(32)[:, None], a[:, :4], a[:, 4:]
    small = (low < 2) & (low > -3)
    rows = [np.where(small, high, -1), np.where(~small | (t == 3), -low, low), (low == high) | ~small,
            np.maximum(abs(low), 3) + np.round(low / 4), np.trunc(low * 1.5)]
    return {"A": a}, {"B": np.stack(rows, 1).astype(np.float32)}
