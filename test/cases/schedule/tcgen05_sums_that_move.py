# what: sums that start from a tensor, meet a computed operand, and are read under a condition or left by a break
# arch: sm_100a
# args: --keep-tiles
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((128, 128), "float32"), B: T.Tensor((48, 128), "float32"), Start: T.Tensor((128, 48), "float32"),
         Midway: T.Tensor((128, 48), "float32"), C: T.Tensor((128, 48), "float32"), D: T.Tensor((128, 48), "float32")):
    with T.Kernel(threads=128):
        a = T.alloc_shared((128, 32), "float32")
        b = T.alloc_shared((48, 32), "float32")
        held = T.alloc_fragment((128, 32), "float32")
        sums = T.alloc_fragment((128, 48), "float32")
        T.copy(Start, sums)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 32], a)
            T.copy(B[0, k * 32], b)
            if k == 2:
                T.copy(sums, Midway)
            T.gemm(a, b, sums, transpose_B=True)
        T.copy(sums, C)
        for k in range(4):
            if Start[0, k] > 0:
                break
            for i, j in T.Parallel(128, 32):
                held[i, j] = 2 * A[i, k * 32 + j]
            for j, l in T.Parallel(48, 32):
                b[j, l] = B[j, k * 32 + l] + 1
            T.gemm(held, b, sums, transpose_B=True, clear_accum=k == 0)
        T.copy(sums, D)


def expect(np, rng):
    a, b, start = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((128, 128), (48, 128), (128, 48)))
    start[0, :4] = 0, 0, 0, 1
    return {"A": a, "B": b, "Start": start}, {
        "Midway": start + a[:, :64] @ b[:, :64].T, "C": start + a @ b.T, "D": 2 * a[:, :96] @ (b[:, :96] + 1).T}
