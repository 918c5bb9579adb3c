# what: vector types, ramps, shuffles, casts and vectorized loops with ragged ends
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(
    A: T.Buffer((32,), "float16x4"),
    Bytes: T.Buffer((32, 8), "int8"),
    B: T.Buffer((32, 4, 4), "float32"),
    Dots: T.Buffer((32,), "int32"),
    Ragged: T.Buffer((101,), "float16"),
):
    flat = T.decl_buffer((128,), "float16", data=A.data)
    for t in T.thread_binding(32, thread="threadIdx.x"):
        value = T.Cast("float32x4", A[t])
        B[t, 0, 0:4] = value * value + T.Broadcast(T.float32(1), 4)
        B[t, 1, 0:4] = T.Shuffle([value], [3, 2, 1, 0])
        B[t, 2, T.Ramp(3, -1, 4)] = T.Select(value < T.Broadcast(T.float32(0), 4), -value, value)
        B[t, 3, 0:4] = T.vectorcombine(T.vectorhigh(value, dtype="float32x2"), T.vectorlow(value, dtype="float32x2"), dtype="float32x4")
        Dots[t] = T.call_pure_extern("int32", "__dp4a", Bytes.vload([t, 0], "int8x4"), Bytes[t, 4:8], T.int32(t))
        for v in T.vectorized(4):
            if t * 4 + v < 101:
                Ragged[t * 4 + v] = flat[t * 4 + v] * T.float16(2)


def expect(np, rng):
    a, q = rng.integers(-9, 9, (32, 4)).astype(np.float16), rng.integers(-128, 128, (32, 8)).astype(np.int8)
    b = np.stack([a * a + 1, a[:, ::-1], abs(a)[:, ::-1], np.roll(a, 2, 1)], 1).astype(np.float32)
    dots = (q[:, :4].astype(int) * q[:, 4:]).sum(1) + np.arange(32)
    return {"A": a, "Bytes": q}, {"B": b, "Dots": dots.astype(np.int32), "Ragged": a.reshape(128)[:101] * 2}
