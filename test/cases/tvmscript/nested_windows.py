# what: a window of a window, and a flat view that is reached by a window's offset and stride
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((4, 8, 16), "float32"), B: T.Buffer((4, 8, 16), "float32")):
    S = T.alloc_buffer((4, 8, 16), scope="shared")
    for b in T.thread_binding(4, thread="blockIdx.x"):
        for t in T.thread_binding(8, thread="threadIdx.x"):
            with T.block("o"):
                vb, vt = T.axis.remap("SS", [b, t])
                s, off = T.int32(), T.int32()
                W = T.match_buffer(S[vb, 0:8, 0:16], (8, 16), strides=(s, 1), elem_offset=off, scope="shared")
                T.block_attr({"buffer_dim_align": [[0, 1, 32, 1]]})
                with T.block("i"):
                    R = T.match_buffer(W[vt, 0:16], (16,), offset_factor=1, scope="shared")
                    for k in range(16):
                        R[k] = A[vb, vt, k]
        for t in T.thread_binding(8, thread="threadIdx.x"):
            with T.block("p"):
                vb, vt = T.axis.remap("SS", [b, t])
                s2 = T.int32()
                W = T.match_buffer(S[vb, 0:8, 0:16], (8, 16), strides=(s2, 1), offset_factor=1, scope="shared")
                F = T.decl_buffer((100000,), data=W.data, scope="shared")
                for k in range(16):
                    B[vb, vt, k] = F[W.elem_offset + (7 - vt) * s2 + k]


def expect(np, rng):
    a = rng.standard_normal((4, 8, 16)).astype(np.float32)
    return {"A": a}, {"B": a[:, ::-1]}
