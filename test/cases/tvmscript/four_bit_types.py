# what: buffers and vectors of 4-bit types, which lie two to a byte with the first in the low half
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(
    F: T.Buffer((64,), "float4_e2m1fn"),
    W: T.Buffer((32,), "uint32"),
    Y: T.Buffer((32, 12), "float32"),
    Q: T.Buffer((64,), "int4"),
    P: T.Buffer((32,), "float4_e2m1fnx2"),
):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        for i in range(2):
            Y[t, i] = T.Cast("float32", F[t * 2 + i])
            Q[i * 32 + t] = T.Cast("int4", t % 8 - i * 8)
        Y[t, 2:10] = T.reinterpret("int4x8", W[t]).astype("float32x8")
        P[t] = T.Cast("float4_e2m1fnx2", Y[t, 0:2])
        Y[t, 10] = T.reinterpret("uint8", F[t * 2 : t * 2 + 2])
        Y[t, 11] = T.Cast("float32", T.reinterpret("float8_e8m0fnu", T.uint8(120 + t % 16)))


def expect(np, rng):
    f, w = rng.integers(0, 256, 32).astype(np.uint8), rng.integers(0, 2**32, 32).astype(np.uint32)
    t, sizes = np.arange(32), [0.0, 0.5, 1, 1.5, 2, 3, 4, 6]
    values = np.array(sizes + [-each for each in sizes])
    integers = [((w >> 4 * lane & 15).astype(np.int32) ^ 8) - 8 for lane in range(8)]
    y = np.stack([values[f & 15], values[f >> 4], *integers, f, 2.0 ** (t % 16 - 7)], 1).astype(np.float32)
    q = np.concatenate([t % 8, t % 8 + 8])
    return {"F": f, "W": w}, {"Y": y, "Q": (q[::2] | q[1::2] << 4).astype(np.uint8), "P": f[:, None]}
