# what: the m16n8k8 scopes of TVM's tuner: intrinsics name a lane's registers, and a plain copy names elements
from tvm.script import tir as T


def tile_of(window, rows, columns):
    """The number of a window's tile, in a buffer that is cut into tiles of this size."""
    stride = window.strides[0]
    return window.elem_offset // stride // rows * (stride // columns) + window.elem_offset % stride // columns


@T.prim_func
def main(X: T.Buffer((64, 16), "float16"), W: T.Buffer((16, 32), "float16"), Y: T.Buffer((64, 32), "float32")):
    for b in T.thread_binding(1, thread="blockIdx.x"):
        Xs = T.decl_buffer((64, 16), "float16", scope="shared")
        Ws = T.decl_buffer((16, 32), "float16", scope="shared")
        A = T.alloc_buffer((64, 16), "float16", scope="m16n8k8.matrixA")
        B = T.alloc_buffer((16, 32), "float16", scope="m16n8k8.matrixB")
        C = T.alloc_buffer((64, 32), "float32", scope="m16n8k8.matrixC")
        for w in T.thread_binding(2, thread="threadIdx.y"):
            for t in T.thread_binding(32, thread="threadIdx.x"):
                for k in range(16):
                    Xs[w * 32 + t, k] = X[w * 32 + t, k]
                for k in range(8):
                    Ws[w * 8 + k, t] = W[w * 8 + k, t]
            for i, j in T.grid(2, 4):
                with T.block("clear"):
                    c = T.match_buffer(C[w * 32 + i * 16 : w * 32 + i * 16 + 16, j * 8 : j * 8 + 8], (16, 8))
                    for t in T.thread_binding(32, thread="threadIdx.x"):
                        for half, v in T.grid(2, 2):
                            c[half * 8 + t // 4, t % 4 * 2 + v] = 0.0
            for k in range(2):
                with T.block("load"):
                    a = T.match_buffer(A[w * 32 : w * 32 + 32, k * 8 : k * 8 + 8], (32, 8), "float16")
                    m = T.match_buffer(B[k * 8 : k * 8 + 8, 0:32], (8, 32), "float16")
                    for t in T.thread_binding(32, thread="threadIdx.x"):
                        T.ptx_ldmatrix(
                            False, 4, ".b16", a.data, tile_of(a, 32, 8) * 8, Xs.data, (w * 32 + t) * 16 + k * 8
                        )
                        T.ptx_ldmatrix(
                            True, 4, ".b16", m.data, tile_of(m, 8, 32) * 8, Ws.data, (k * 8 + t % 8) * 32 + t // 8 * 8
                        )
                for i, j in T.grid(2, 4):
                    with T.block("multiply"):
                        a = T.match_buffer(A[w * 32 : w * 32 + 32, k * 8 : k * 8 + 8], (32, 8), "float16")
                        m = T.match_buffer(B[k * 8 : k * 8 + 8, 0:32], (8, 32), "float16")
                        c = T.match_buffer(C[w * 32 + i * 16 : w * 32 + i * 16 + 16, j * 8 : j * 8 + 8], (16, 8))
                        T.ptx_mma(
                            "m16n8k8", "row", "col", "fp16", "fp16", "fp32", a.data, tile_of(a, 32, 8) * 8 + i * 4,
                            m.data, tile_of(m, 8, 32) * 8 + j * 2, c.data, tile_of(c, 16, 8) * 4, False,
                        )  # fmt: skip
            for i, j in T.grid(32, 32):
                with T.block("store"):
                    Y[w * 32 + i, j] = C[w * 32 + i, j]


def expect(np, rng):
    x, w = rng.integers(-3, 4, (64, 16)).astype(np.float16), rng.integers(-3, 4, (16, 32)).astype(np.float16)
    return {"X": x, "W": w}, {"Y": x.astype(np.float32) @ w.astype(np.float32)}
