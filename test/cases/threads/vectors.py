# what: vector types, slices as values, wide loads and stores, and dp4a work lane by lane
import tilelang.language as T


@T.prim_func
def vectors(
    A: T.Tensor((32, 8), T.float16),
    Q: T.Tensor((32, 8), T.int8),
    Moved: T.Tensor((32, 8), T.float16),
    Sums: T.Tensor((32, 4), T.float16),
    Dots: T.Tensor((32,), T.int32),
):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        T.stg128(Moved[31 - me, 0:8], T.ldg128(A[me, 0:8], pred=me % 2 == 0))
        pairs = T.view(A, (32, 4), T.float16x2)
        sums = T.view(Sums, (32, 2), T.float16x2)
        sums[me, 0] = T.fma2(pairs[me, 0], pairs[me, 1], pairs[me, 2])
        Sums[me, 2:4] = A[me, 6:8] * 2
        total = T.alloc_local((1,), T.int32)
        total[0] = 5
        T.dp4a(Q[me, 0], Q[me, 4], total[0])
        Dots[me] = total[0]


def expect(np, rng):
    a = rng.integers(-9, 9, (32, 8)).astype(np.float16)
    q = rng.integers(-128, 128, (32, 8), dtype=np.int8)
    moved = np.where(np.arange(32)[:, None] % 2, np.float16(0), a)[::-1]
    sums = np.hstack([a[:, :2] * a[:, 2:4] + a[:, 4:6], a[:, 6:] * 2])
    dots = (q[:, :4].astype(np.int32) * q[:, 4:]).sum(1, dtype=np.int32) + 5
    return {"A": a, "Q": q}, {"Moved": moved, "Sums": sums, "Dots": dots}
