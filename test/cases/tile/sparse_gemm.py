# what: T.gemm_sp of 16-bit floats, pipelined, with tiles that hang over the edges of every tensor
# arch: sm_75 sm_80 sm_90a
import tilelang.language as T

M, N, K = 80, 72, 224


@T.prim_func
def sparse(
    Kept: T.Tensor((M, K // 2), T.float16),
    Places: T.Tensor((M, K // 16), T.int16),
    B: T.Tensor((K, N), T.float16),
    C: T.Tensor((M, N), T.float32),
):
    with T.Kernel(2, 2, threads=128) as (bx, by):
        kept = T.alloc_shared((64, 32), T.float16)
        places = T.alloc_shared((64, 4), T.int16)
        b = T.alloc_shared((64, 64), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        T.clear(total)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(Kept[by * 64, k * 32], kept)
            T.copy(Places[by * 64, k * 4], places)
            T.copy(B[k * 64, bx * 64], b)
            T.gemm_sp(kept, places, b, total)
        T.copy(total, C[by * 64, bx * 64])


def expect(np, rng):
    m, n, k = 80, 72, 224
    kept, b = rng.integers(-4, 5, (m, k // 4, 2)), rng.integers(-4, 5, (k, n))
    places = np.sort(rng.random((m, k // 4, 4)).argsort(axis=2)[..., :2], axis=2)
    dense = np.zeros((m, k // 4, 4))
    np.put_along_axis(dense, places, kept, axis=2)
    words = (places.reshape(m, -1, 8) << 2 * np.arange(8)).sum(axis=2).astype(np.uint16).view(np.int16)
    inputs = {"Kept": kept.reshape(m, -1).astype(np.float16), "Places": words, "B": b.astype(np.float16)}
    return inputs, {"C": (dense.reshape(m, k) @ b).astype(np.float32)}
