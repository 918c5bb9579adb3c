# what: resized tiles update a tensor in place, and add to another by atomics, each element once
# arch: sm_90a
import tilelang.language as T

M, N, K = 200, 328, 512


@T.prim_func
def main(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float32"),
         Sums: T.Tensor((M, N), "float32")):
    with T.Kernel(T.ceildiv(N, 256), T.ceildiv(M, 128), threads=256) as (bx, by):
        a = T.alloc_shared((128, 64), "float16")
        b = T.alloc_shared((64, 256), "float16")
        c = T.alloc_fragment((128, 256), "float32")
        for k in T.Pipelined(K // 64, num_stages=3):
            T.copy(A[by * 128, k * 64], a)
            T.copy(B[k * 64, bx * 256], b)
            T.gemm(a, b, c, clear_accum=k == 0)
        for i, j in T.Parallel(128, 256):
            C[by * 128 + i, bx * 256 + j] += c[i, j]
        T.atomic_add(Sums[by * 128, bx * 256], c)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(200, 512), (512, 328)])
    c, product = rng.integers(-9, 9, (200, 328)).astype(np.float32), a.astype(np.float32) @ b
    return {"A": a, "B": b, "C": c, "Sums": 2 * c}, {"C": c + product, "Sums": 2 * c + product}
