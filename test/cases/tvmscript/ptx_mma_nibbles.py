# what: T.ptx_mma of m16n8k64 on signed and unsigned 4-bit integers
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((16, 64), "int4"), B: T.Buffer((8, 64), "uint4"), C: T.Buffer((16, 8), "int32")):
    t = T.launch_thread("threadIdx.x", 32)
    a = T.decl_buffer((32,), "int4", scope="local")
    b = T.decl_buffer((16,), "uint4", scope="local")
    c = T.decl_buffer((4,), "int32", scope="local")
    for i in range(32):
        a[i] = A[t // 4 + i // 8 % 2 * 8, t % 4 * 8 + i % 8 + i // 16 * 32]
    for i in range(16):
        b[i] = B[t // 4, t % 4 * 8 + i % 8 + i // 8 * 32]
    for i in range(4):
        c[i] = 1
    T.ptx_mma("int32", "m16n8k64", "row", "col", "int4", "uint4", "int32", a.data, 0, b.data, 0, c.data, 0, False)
    for i in range(4):
        C[t // 4 + i // 2 * 8, t % 4 * 2 + i % 2] = c[i]


def expect(np, rng):
    a, b = rng.integers(-8, 8, (16, 64)), rng.integers(0, 16, (8, 64))
    packed = [(each[:, ::2] & 15 | each[:, 1::2] << 4).astype(np.uint8) for each in (a, b)]
    return {"A": packed[0], "B": packed[1]}, {"C": (a @ b.T + 1).astype(np.int32)}
