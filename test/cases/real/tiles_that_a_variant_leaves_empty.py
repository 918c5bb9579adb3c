# what: a variant with no tail has tiles of no elements, and one that it never uses takes no memory
import tilelang
import tilelang.language as T

TAIL = 0


@T.prim_func
def main(A: T.Tensor((64, 64 + TAIL), "float16"), C: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=128):
        unused = T.alloc_shared((256, 256), "float32")  # noqa: F841
        head, tail = T.alloc_shared((64, 64), "float16"), T.alloc_shared((64, TAIL), "float16")
        held, sums = T.alloc_fragment((64, TAIL), "float16"), T.alloc_fragment((64, 64), "float32")
        own = T.alloc_local((TAIL,), "float32")
        T.annotate_layout({tail: tilelang.layout.make_swizzled_layout(tail)})
        T.clear(own)
        T.clear(held)
        T.fill(sums, 7)
        for _ in T.Pipelined(2, num_stages=2):
            T.copy(A[:, :64], head)
            T.copy(A[:, 64:], tail)
            for i, j in T.Parallel(64, TAIL):
                held[i, j] = tail[i, j]
            T.gemm(tail, tail, sums, transpose_B=True, clear_accum=True)
            T.gemm(head, head, sums, transpose_B=True)
            T.gemm(held, tail, sums, transpose_B=True)
        T.copy(held, A[0, 64])
        T.copy(sums, C)


def expect(np, rng):
    a = rng.integers(-3, 4, (64, 64)).astype(np.float16)
    return {"A": a}, {"C": a.astype(np.float32) @ a.T}
