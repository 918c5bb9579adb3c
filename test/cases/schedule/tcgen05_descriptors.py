# what: operands along K and across it, of each width and swizzle, get the descriptors that tcgen05 expects
# arch: sm_100a sm_103a
# args: --keep-tiles
import tilelang.language as T


@T.macro
def product(X, C, dtype, columns, turn_b):
    with T.Kernel(threads=128):
        a = T.alloc_shared((128, 128), dtype)
        b = T.alloc_shared((columns, 128) if turn_b else (128, columns), dtype)
        sums = T.alloc_fragment((128, columns), "float32")
        T.copy(X[0, 0], a)
        T.copy(X[0, 0], b)
        T.gemm(a, b, sums, transpose_B=turn_b, clear_accum=True)
        T.copy(sums, C)


@T.prim_func
def main(X: T.Tensor((256, 256), "float32"), Along: T.Tensor((128, 256), "float32"),
         Across: T.Tensor((128, 256), "float32"), Narrow: T.Tensor((128, 32), "float32"),
         Bytes: T.Tensor((128, 128), "float32")):
    product(X, Along, "bfloat16", 256, True)
    product(X, Across, "float16", 256, False)
    product(X, Narrow, "float16", 32, False)
    product(X, Bytes, "float8_e4m3fn", 128, False)


def expect(np, rng):
    x = rng.integers(-3, 4, (256, 256)).astype(np.float32)
    a = x[:128, :128]
    return {"X": x}, {"Along": a @ x[:, :128].T, "Across": a @ x[:128], "Narrow": a @ x[:128, :32], "Bytes": a @ a}
