# what: four products in a loop overlap each other and the arithmetic between them, in two resident blocks
# args: --limit num_sms=2
# tolerance: 2e-3
import tilelang.language as T

BLOCKS, STEPS, SIDE = 4, 3, 64


@T.prim_func
def main(K: T.Tensor((BLOCKS * SIDE, SIDE), "float16"), Q: T.Tensor((STEPS * SIDE, SIDE), "float16"),
         G: T.Tensor((STEPS * SIDE, SIDE), "float16"), Shift: T.Tensor((STEPS * SIDE,), "float32"),
         U: T.Tensor((BLOCKS * SIDE, SIDE), "float32"), W: T.Tensor((BLOCKS * SIDE, SIDE), "float32")):
    with T.Kernel(BLOCKS, threads=128) as block:
        k = T.alloc_shared((SIDE, SIDE), "float16")
        q = T.alloc_shared((SIDE, SIDE), "float16")
        g = T.alloc_shared((SIDE, SIDE), "float16")
        shift = T.alloc_shared((SIDE,), "float32")
        s = T.alloc_fragment((SIDE, SIDE), "float32")
        d = T.alloc_fragment((SIDE, SIDE), "float32")
        s_half = T.alloc_fragment((SIDE, SIDE), "float16")
        d_half = T.alloc_fragment((SIDE, SIDE), "float16")
        u = T.alloc_fragment((SIDE, SIDE), "float32")
        w = T.alloc_fragment((SIDE, SIDE), "float32")
        T.copy(K[block * SIDE, 0], k)
        T.clear(u)
        T.clear(w)
        for step in T.Pipelined(STEPS, num_stages=2):
            T.copy(Q[step * SIDE, 0], q)
            T.clear(s)
            T.gemm(k, q, s, transpose_B=True)
            T.copy(G[step * SIDE, 0], g)
            T.gemm(k, g, s)
            T.copy(s, s_half)
            T.clear(d)
            T.gemm(k, g, d, transpose_B=True)
            T.gemm(s_half, g, u)
            T.copy(Shift[step * SIDE], shift)
            for i, j in T.Parallel(SIDE, SIDE):
                d_half[i, j] = d[i, j] - shift[j]
            T.gemm(d_half, q, w)
        T.copy(u, U[block * SIDE, 0])
        T.copy(w, W[block * SIDE, 0])


def expect(np, rng):
    k, q, g = (rng.standard_normal((rows, 64)).astype(np.float16) for rows in (256, 192, 192))
    shift = rng.standard_normal(192).astype(np.float32)
    kf, qs, gs = k.astype(np.float32), np.split(q.astype(np.float32), 3), np.split(g.astype(np.float32), 3)
    u = sum((kf @ a.T + kf @ b) @ b for a, b in zip(qs, gs))
    w = sum((kf @ b.T - c) @ a for a, b, c in zip(qs, gs, np.split(shift, 3)))
    return {"K": k, "Q": q, "G": g, "Shift": shift}, {"U": u, "W": w}
