# what: 8- and 16-bit arithmetic wraps where TileLang's CUDA does: at stores, casts and names, and nowhere else.
import tilelang.language as T

Signed, Unsigned = T.Tensor((64,), T.int8), T.Tensor((64,), T.uint8)


@T.macro
def product(A, B, i):
    return A[i] * B[i]


@T.prim_func
def main(A: Signed, B: Signed, U: Unsigned, V: Unsigned, Table: T.Tensor((512,), T.int32), Out: T.Tensor((17, 64), T.int64)):
    with T.Kernel(1, threads=64):
        i = T.get_thread_binding()
        a, b = A[i], B[i]
        loaded = A[i] * B[i]
        formula = a * b
        unsigned = U[i] + V[i]
        Out[0, i] = U[i] - V[i]
        Out[1, i] = (U[i] + V[i]) >> 1
        Out[2, i] = (a * b + a) // (b | 1)
        Out[3, i] = a + b > a
        Out[4, i] = Table[U[i] + V[i]]
        Out[5, i] = U[i] << 8 | V[i]
        Out[6, i] = T.max(-a, a - b)
        Out[7, i] = T.float32(a * b)
        Out[8, i] = T.Select(a > 0, a * b, b)
        Out[9, i] = product(A, B, i)
        Out[10, i] = formula
        Out[11, i] = loaded
        Out[12, i] = unsigned
        Out[13, i] = T.cast(a * b, T.int8)
        Out[14, i] = a << 4 >> 4
        Out[15, i] = T.reinterpret(T.bitwise_xor(0x80, U[i]) & ~3, T.int8)
        Out[16, i] = T.reinterpret(T.shift_right(U[i] + V[i], 0) | 0, T.int8)


def expect(np, rng):
    a, b, u, v = *rng.integers(-128, 128, (2, 64)), *rng.integers(0, 256, (2, 64))
    table = rng.integers(0, 999, 512)
    wide = [u - v, (u + v) >> 1, (a * b + a) // (b | 1), b > 0, table[u + v], u << 8 | v, np.maximum(-a, a - b), a * b]
    wide += [np.where(a > 0, a * b, b), a * b, a * b]
    wrapped = [(a * b).astype(np.int8), (u + v) % 256, (a * b).astype(np.int8), (a << 4).astype(np.int8) >> 4]
    wrapped += [((u ^ 0x80) & ~3).astype(np.int8), (u + v).astype(np.int8)]
    inputs = {"A": a.astype(np.int8), "B": b.astype(np.int8), "U": u.astype(np.uint8), "V": v.astype(np.uint8)}
    return {**inputs, "Table": table.astype(np.int32)}, {"Out": np.array(wide + wrapped, np.int64)}
