# what: a GEMM of few rows, like dQ's, swaps its operands though the loop's other GEMMs feed each other
# args: --keep-tiles
import tilelang.language as T


@T.macro
def backward(K, Q, DK, DQ, rows, width, threads, adds):
    with T.Kernel(2 if adds else 1, threads=threads) as block:
        k = T.alloc_shared((128, width), "float16")
        q = T.alloc_shared((rows, width), "float16")
        turned = T.alloc_shared((128, rows), "float16")
        score = T.alloc_fragment((128, rows), "float32")
        weight = T.alloc_fragment((128, rows), "float16")
        dk = T.alloc_fragment((128, width), "float32")
        dq = T.alloc_fragment((rows, width), "float32")
        T.copy(K[block * 128, 0], k)
        T.clear(dk)
        for step in T.Pipelined(96 // rows, num_stages=2):
            T.copy(Q[step * rows, 0], q)
            T.gemm(k, q, score, transpose_B=True, clear_accum=True)
            T.copy(score, weight)
            T.gemm(weight, q, dk)
            T.copy(weight, turned)
            if adds:
                T.clear(dq)
            T.gemm(turned, k, dq, transpose_A=True, clear_accum=not adds)
            for i, j in T.Parallel(rows, width):
                if adds:
                    T.atomic_add(DQ[step * rows + i, j], dq[i, j])
                else:
                    DQ[step * rows + i, j] = T.max(T.min(dq[i, j], 2000), -2000)
        for i, j in T.Parallel(128, width):
            T.atomic_add(DK[block * 128 + i, j], dk[i, j])


@T.prim_func
def main(K: T.Tensor((256, 128), "float16"), Q: T.Tensor((96, 128), "float16"), DK: T.Tensor((256, 128), "float32"),
         Wide: T.Tensor((90, 128), "float32"), Narrow: T.Tensor((96, 64), "float32"),
         Tall: T.Tensor((96, 128), "float32"), Stored: T.Tensor((96, 128), "float16")):
    backward(K, Q, DK, Wide, 32, 128, 256, True)
    backward(K, Q, DK, Narrow, 32, 64, 128, True)
    backward(K, Q, DK, Tall, 48, 128, 128, True)
    backward(K, Q, DK, Stored, 32, 128, 256, False)


def expect(np, rng):
    k, q = (rng.integers(-1, 2, (rows, 128)).astype(np.float32) for rows in (256, 96))
    dk = 2 * k @ q.T @ q
    dk[:128] *= 1.5
    dk[:, :64] += k[:, :64] @ q[:, :64].T @ q[:, :64]
    sums = {"DK": dk, "Wide": (q @ k.T @ k)[:90], "Narrow": q[:, :64] @ k[:, :64].T @ k[:, :64], "Tall": q @ k.T @ k}
    inputs = {"K": k.astype(np.float16), "Q": q.astype(np.float16)} | {n: np.zeros_like(s) for n, s in sums.items()}
    return inputs, sums | {"Stored": np.clip(q @ k[:128].T @ k[:128], -2000, 2000).astype(np.float16)}
