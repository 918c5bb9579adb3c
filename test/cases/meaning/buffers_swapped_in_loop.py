# what: `source, target = target, source` in a loop of constant length swaps in every iteration
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64,), T.float32), B: T.Tensor((64,), T.float32)):
    with T.Kernel(1, threads=64):
        source = T.alloc_shared((64,), T.float32)
        target = T.alloc_shared((64,), T.float32)
        T.copy(A, source)
        for step in range(3):
            for i in T.Parallel(64):
                target[i] = source[i] + source[(i + step + 1) % 64]
            source, target = target, source
        T.copy(source, B)


def expect(np, rng):
    a = b = rng.integers(-2, 3, 64).astype(np.float32)
    for step in range(3):
        b = b + np.roll(b, -step - 1)
    return {"A": a}, {"B": b}
