# what: A token shift is zero-padded with two tiles, and must be with one.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((64, 32), 'float16'), C: T.Tensor((64, 32), 'float16')):
    with T.Kernel(T.ceildiv(64, 64), threads=128) as y:
        a = T.alloc_shared((64, 32), 'float16')
        T.copy(X[y * 64 - 1, 0], a)
        T.copy(a, C[y * 64, 0])


def expect(np, rng):
    x = rng.integers(-2, 3, (64, 32)).astype(np.float16)
    return {"X": x}, {"C": np.pad(x, ((1, 0), (0, 0)))[:64]}
