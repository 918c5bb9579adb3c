# what: blocks share a long loop; its first value counts once, and the epilogue sees the whole sum
# arch: sm_80 sm_90a sm_100a sm_120a
import tilelang.language as T

K = 8200


@T.prim_func
def main(A: T.Tensor((K, 64), "float16"), B: T.Tensor((K, 64), "float16"), First: T.Tensor((64, 64), "float32"),
         C: T.Tensor((64, 64), "float32"), Largest: T.Tensor((64,), "float32"), Total: T.Tensor((64,), "float32")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        largest = T.alloc_fragment((64,), "float32")
        total = T.alloc_fragment((64,), "float32")
        T.copy(First, c)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=3):
            T.copy(A[k * 64, 0], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c, transpose_A=True)
        T.reduce_max(c, largest, dim=1)
        T.reduce_sum(c, total, dim=0)
        T.copy(c, C)
        T.copy(largest, Largest)
        T.copy(total, Total)


def expect(np, rng):
    a, b = (rng.integers(-1, 2, (8200, 64)).astype(np.float16) for _ in range(2))
    first = rng.integers(-9, 9, (64, 64)).astype(np.float32)
    c = first + a.astype(np.float32).T @ b
    return {"A": a, "B": b, "First": first}, {"C": c, "Largest": c.max(1), "Total": c.sum(0)}
