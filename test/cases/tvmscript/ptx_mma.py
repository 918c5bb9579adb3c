# what: T.ptx_ldmatrix and T.ptx_mma on registers
# arch: sm_75 sm_90a
from tvm.script import tir as T


@T.prim_func
def main(
    A: T.Buffer((16, 16), "float16"),
    B: T.Buffer((8, 16), "float16"),
    C: T.Buffer((16, 8), "float32"),
):
    lane = T.launch_thread("threadIdx.x", 32)
    staged = T.decl_buffer((16, 16), "float16", scope="shared")
    a = T.decl_buffer((8,), "float16", scope="local")
    b = T.decl_buffer((4,), "float16", scope="local")
    c = T.decl_buffer((4,), "float32", scope="local")
    for i in T.vectorized(8):
        staged[lane // 2, lane % 2 * 8 + i] = A[lane // 2, lane % 2 * 8 + i]
    T.evaluate(T.ptx_ldmatrix(False, 4, ".b16", a.data, 0, staged.data, lane % 16 * 16 + lane // 16 * 8, dtype="float16"))
    for i in range(4):
        b[i] = B[lane // 4, i // 2 * 8 + lane % 4 * 2 + i % 2]
        c[i] = T.float32(0)
    T.ptx_mma("float32", "m16n8k16", "row", "col", "fp16", "fp16", "fp32", a.data, 0, b.data, 0, c.data, 0, T.bool(False))
    for i in range(4):
        C[i // 2 * 8 + lane // 4, lane % 4 * 2 + i % 2] = c[i]


def expect(np, rng):
    a, b = rng.integers(-4, 5, (16, 16)).astype(np.float16), rng.integers(-4, 5, (8, 16)).astype(np.float16)
    return {"A": a, "B": b}, {"C": (a @ b.T).astype(np.float32)}
