# what: rows that cp.async cannot copy go through registers: alone, beside TMA, as bytes, and in a loop that runs again
# args: --keep-tiles
import tilelang.language as T


@T.macro
def product(A, B, C, Steps, dtype, threads, stages, columns=64):
    with T.Kernel(1, threads=threads):
        a = T.alloc_shared((128, 32), dtype)
        b = T.alloc_shared((columns, 32), dtype)
        c = T.alloc_fragment((128, columns), "int32" if dtype == "int8" else "float32")
        for turn in T.serial(4):
            T.clear(c)
            for k in T.Pipelined(Steps[turn], num_stages=stages):
                T.copy(A[0, k * 32], a)
                T.copy(B[0, k * 32], b)
                T.gemm(a, b, c, transpose_B=True)
            T.copy(c, C[turn, 0, 0])


@T.prim_func
def main(A: T.Tensor((125, 131), "float16"), B: T.Tensor((64, 131), "float16"), Even: T.Tensor((64, 136), "float16"),
         A8: T.Tensor((125, 131), "int8"), B8: T.Tensor((64, 131), "int8"), Steps: T.Tensor((4,), "int32"),
         Both: T.Tensor((4, 128, 64), "float32"), Mixed: T.Tensor((4, 128, 64), "float32"),
         Bytes: T.Tensor((4, 128, 64), "int32"), Wide: T.Tensor((4, 128, 64), "float32")):
    product(A, B, Both, Steps, "float16", 256, 3)
    product(A, Even, Mixed, Steps, "float16", 128, 3)
    product(A8, B8, Bytes, Steps, "int8", 128, 2)
    product(A, Even, Wide, Steps, "float16", 256, 2, 256)


def expect(np, rng):
    a, b = rng.integers(-3, 4, (125, 131)), rng.integers(-3, 4, (64, 136))
    steps = np.array([5, 0, 1, 2], np.int32)
    want = np.stack([np.pad(a[:, :32 * n] @ b[:, :min(32 * n, 131)].T, ((0, 3), (0, 0))) for n in steps])
    odd = np.ascontiguousarray(b[:, :131])
    inputs = {"A": a.astype(np.float16), "B": odd.astype(np.float16), "Even": b.astype(np.float16),
              "A8": a.astype(np.int8), "B8": odd.astype(np.int8), "Steps": steps}
    return inputs, {"Both": want.astype(np.float32), "Mixed": want.astype(np.float32), "Bytes": want.astype(np.int32),
                    "Wide": want.astype(np.float32)}
