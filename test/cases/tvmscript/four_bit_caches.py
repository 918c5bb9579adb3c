# what: 4-bit buffers of blocks, in registers and in shared memory
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(
    A: T.Buffer((64, 16), "float4_e2m1fn"),
    B: T.Buffer((64, 16), "float4_e2m1fn"),
    C: T.Buffer((64, 16), "float4_e2m1fn"),
    D: T.Buffer((64,), "float16"),
):
    L = T.sblock_alloc_buffer((64, 16), "float4_e2m1fn", scope="local")
    S = T.sblock_alloc_buffer((64, 16), "float4_e2m1fn", scope="shared")
    for b in T.thread_binding(2, thread="blockIdx.x"):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            for j in T.vectorized(16):
                with T.sblock("l"):
                    i = T.axis.spatial(64, b * 32 + t)
                    k = T.axis.spatial(16, j)
                    L[i, k] = A[i, k]
                    S[i, k] = B[i, k]
            for j in T.vectorized(16):
                with T.sblock("c"):
                    i = T.axis.spatial(64, b * 32 + t)
                    k = T.axis.spatial(16, j)
                    C[i, k] = T.Cast("float4_e2m1fn", T.Cast("float16", L[i, k]) + T.Cast("float16", S[i, k]))
            x = A[b * 32 + t, 3]
            D[b * 32 + t] = T.Cast("float16", x) * T.Cast("float16", T.float4_e2m1fn(2.0)) + T.Shuffle(
                [T.reinterpret("float4_e2m1fnx2", T.uint8(0x52)).astype("float16x2")], [1]
            )


def expect(np, rng):
    a = rng.integers(0, 3, (64, 8)).astype("u1")
    a = a | a << 4
    b = np.full((64, 8), 0x11, "u1")
    return dict(A=a, B=b), dict(C=a + b, D=(a[:, 1] >> 4).astype("f2") + 3)
