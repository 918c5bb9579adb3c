# what: bitwise operations on bytes, and float32 rounded to 8 bits and back, both of which are done several at a time
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((512,), T.int8), B: T.Tensor((512,), T.int8), C: T.Tensor((512,), T.int8),
         X: T.Tensor((512,), T.float32), Y: T.Tensor((512,), T.float32)):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(512):
            C[i] = (A[i] & -13) ^ B[i]
    with T.Kernel(1, threads=32):
        narrow = T.alloc_fragment((512,), T.float8_e4m3fn)
        T.assume(T.get_thread_binding() >= 0)
        T.copy(X, narrow)
        T.copy(narrow, Y)


def expect(np, rng):
    a, b = rng.integers(-128, 128, (2, 512)).astype(np.int8)
    whole = rng.integers(8, 16, 512).astype(np.float32)
    return {"A": a, "B": b, "X": whole + 0.25}, {"C": (a & -13) ^ b, "Y": whole}
