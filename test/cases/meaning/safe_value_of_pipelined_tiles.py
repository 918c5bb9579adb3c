# what: tiles that are fetched ahead get the safe value of their own kernel
import tilelang.language as T


@T.macro
def product(A, B, C, safe):
    with T.Kernel(1, threads=128):
        T.annotate_safe_value({A: safe})
        a, b = T.alloc_shared((64, 32), "float16"), T.alloc_shared((32, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 32], a)
            T.copy(B[k * 32, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)


@T.prim_func
def main(
    A: T.Tensor((60, 104), "float16"),
    B: T.Tensor((128, 64), "float16"),
    C: T.Tensor((64, 64), "float32"),
    D: T.Tensor((64, 64), "float32"),
):
    product(A, B, C, 1)
    product(A, B, D, -2)


def expect(np, rng):
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((60, 104), (128, 64)))
    c, d = (np.pad(a, ((0, 4), (0, 24)), constant_values=safe).astype(np.float32) @ b for safe in (1, -2))
    return {"A": a, "B": b}, {"C": c, "D": d}
