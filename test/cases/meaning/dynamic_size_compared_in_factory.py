# what: a factory's comparison of a dynamic size is decided when the kernel runs
# args: -D 'N=T.dynamic("n")'
# arch: sm_90a
import tilelang.language as T


def make(N):
    tail = 0 if N % 64 == 0 else 1
    is_listed = N in (32, 64) and not N > 100

    @T.prim_func
    def main(A: T.Tensor((N,), T.float32), B: T.Tensor((2,), T.int32)):
        with T.Kernel(1, threads=32):
            B[0] = tail
            B[1] = is_listed

    return main


def expect(np, rng):
    return {"A": np.zeros(64, np.float32)}, {"B": np.array([0, 1], np.int32)}
