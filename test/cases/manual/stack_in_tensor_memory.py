# what: one copy moves a stack of matrices into tensor memory, and one moves it out
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((2, 128, 32), T.float32), Out: T.Tensor((2, 128, 32), T.float32), Last: T.Tensor((128, 32))):
    with T.Kernel(1, threads=128):
        stack, held = T.alloc_tmem((2, 128, 32), T.float32), T.alloc_fragment((2, 128, 32), T.float32)
        T.copy(X, stack)
        T.copy(stack, held)
        T.copy(held, Out)
        T.copy(stack[1, :, :], Last)


def expect(np, rng):
    x = rng.standard_normal((2, 128, 32), np.float32)
    return {"X": x}, {"Out": x, "Last": x[1]}
