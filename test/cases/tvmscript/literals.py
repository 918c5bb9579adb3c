# what: in a comparison a literal takes the other operand's type; the operations of the printer
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(H: T.Buffer((32,), "float16"), N: T.Buffer((32,), "int32"), B: T.Buffer((32, 8), "int32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        B[t, 0] = T.Cast("int32", H[t] == 0.1)
        B[t, 1] = T.Div(N[t], 4) * 100 + T.Mod(N[t], 4)
        B[t, 2] = N[t] // 4 * 100 + N[t] % 4
        B[t, 3] = T.shift_left(T.bitwise_and(N[t], 7), 2) + T.BitwiseXor(T.RShift(N[t], 1), T.LShift(t, 1))
        B[t, 4] = T.Cast("int32", T.Cast("bool", N[t])) + T.Cast("int32", T.bool(False))
        B[t, 5] = T.q_multiply_shift(N[t], 1518500250, 31, -1)
        B[t, 6] = T.max(T.min_value("int32"), T.Cast("int32", T.float32("inf") > T.Cast("float32", H[t])))
        B[t, 7] = T.if_then_else(t < 4 and N[t + 28] > 0, 1, 0, dtype="int32")


def expect(np, rng):
    h, n, t = rng.choice([0.1, 0.2], 32).astype(np.float16), rng.integers(-99, 99, 32), np.arange(32)
    scaled = (n * 1518500250 + (1 << 31)) >> 32
    b = [h == np.float16(0.1), np.fix(n / 4) * 100 + np.fmod(n, 4), n // 4 * 100 + n % 4, (n & 7) * 4 + (n >> 1 ^ t << 1)]
    b += [n != 0, scaled, t >= 0, (t < 4) & (np.roll(n, 4) > 0)]
    return {"H": h, "N": n.astype(np.int32)}, {"B": np.stack(b, 1).astype(np.int32)}
