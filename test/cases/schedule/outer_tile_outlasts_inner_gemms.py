# what: A tile that an outer loop fetches is not refilled while the inner loop's last GEMM still reads it.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((4, 64, 64), F16), B: T.Tensor((4, 64, 64), F16), C: T.Tensor((64, 64), F32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        T.clear(c)
        for outer in T.serial(4):
            T.copy(A[outer, :, :], a)
            for inner in T.Pipelined(4, num_stages=3):
                T.copy(B[inner, :, :], b)
                T.gemm(a, b, c)
        T.copy(c, C)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, (4, 64, 64)).astype(np.float16) for _ in range(2))
    return {"A": a, "B": b}, {"C": a.astype(np.float32).sum(0) @ b.astype(np.float32).sum(0)}
