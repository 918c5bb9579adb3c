# what: a loop whose last axis counts the low digits of one index, and one that needs its axes apart
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((3000,), T.float16), Signs: T.Tensor((3000,), T.bool), Turned: T.Tensor((3072,), T.float16)):
    with T.Kernel(3, threads=64) as b:
        for i, j in T.Parallel(256, 4):
            at = (b * 256 + i) * 4 + j
            Signs[at] = A[at] < 0
        for i, j in T.Parallel(256, 4):
            Turned[b * 1024 + j * 256 + i] = A[b * 1024 + i * 4 + j]


def expect(np, rng):
    a = rng.integers(-9, 9, 3000).astype(np.float16)
    return {"A": a}, {"Signs": a < 0, "Turned": np.pad(a, (0, 72)).reshape(3, 256, 4).transpose(0, 2, 1).ravel()}
