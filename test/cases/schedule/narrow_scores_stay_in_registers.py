# what: 8- and 32-bit scores feed a second GEMM from registers: their own where its B is transposed anyway, else by shuffles
# arch: sm_90a
# args: --keep-tiles
import tilelang.language as T


@T.macro
def attend(Q, K, Out, dtype, rows, threads, along_k=False):
    with T.Kernel(1, threads=threads):
        sums = "int32" if dtype == "int8" else "float32"
        q = T.alloc_shared((rows, 64), dtype)
        k = T.alloc_shared((64, 64), dtype)
        v = T.alloc_shared((64, 64), dtype)
        score = T.alloc_fragment((rows, 64), sums)
        weight = T.alloc_fragment((rows, 64), dtype)
        total = T.alloc_fragment((rows, 64), sums)
        T.copy(Q[0, 0], q)
        T.clear(total)
        for step in T.Pipelined(3, num_stages=2):
            T.copy(K[step * 64, 0], k)
            T.gemm(q, k, score, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(rows, 64):
                weight[i, j] = T.max(T.min(score[i, j], 8), -8)
            T.copy(K[step * 64, 64], v)
            T.gemm(weight, v, total, transpose_B=along_k)
        T.copy(total, Out)


@T.prim_func
def main(Q: T.Tensor((128, 64), "float32"), K: T.Tensor((192, 128), "float32"), QI: T.Tensor((128, 64), "int8"),
         KI: T.Tensor((192, 128), "int8"), Words: T.Tensor((64, 64), "float32"),
         Integers: T.Tensor((128, 64), "int32"), Floats: T.Tensor((128, 64), "float32"),
         Shuffled: T.Tensor((128, 64), "int32"), ShuffledFloats: T.Tensor((128, 64), "float32")):
    attend(Q, K, Words, "float32", 64, 128)
    attend(QI, KI, Integers, "int8", 128, 128)
    attend(Q, K, Floats, "float8_e4m3fn", 128, 256)
    attend(QI, KI, Shuffled, "int8", 128, 128, True)
    attend(Q, K, ShuffledFloats, "float8_e4m3fn", 128, 256, True)


def expect(np, rng):
    q, k = (rng.integers(-1, 2, shape).astype(np.float32) for shape in ((128, 64), (192, 128)))
    total = np.clip(q @ k[:, :64].T, -8, 8) @ k[:, 64:]
    turned = np.clip(q @ k[:, :64].T, -8, 8) @ k[:, 64:].reshape(3, 64, 64).transpose(0, 2, 1).reshape(192, 64)
    inputs = {"Q": q, "K": k, "QI": q.astype(np.int8), "KI": k.astype(np.int8)}
    return inputs, {"Words": total[:64], "Integers": total.astype(np.int32), "Floats": total,
                    "Shuffled": turned.astype(np.int32), "ShuffledFloats": turned}
