# what: wmma intrinsics on the windows of compacted, padded buffers, as tensorize leaves them
# arch: sm_75 sm_90a
from tvm.script import tir as T


@T.macro
def load(fragment, source, layout, scope):
    with T.block("load"):
        s0, s1, d0, d1 = T.int32(), T.int32(), T.int32(), T.int32()
        S = T.match_buffer(source, (16, 16), "float16", strides=(s0, s1), scope="shared", offset_factor=16)
        D = T.match_buffer(fragment, (16, 16), "float16", strides=(d0, d1), scope=scope, offset_factor=16)
        index = D.elem_offset // d0 // 16 * (d0 // 16) + D.elem_offset % d0 // 16
        T.tvm_load_matrix_sync(D.data, 16, 16, 16, index, S.access_ptr("r"), s0, layout)


def tile_of(window):
    pitch = window.strides[0]
    return window.elem_offset // pitch // 16 * (pitch // 16) + window.elem_offset % pitch // 16


@T.prim_func
def main(A: T.Buffer((64, 32), "float16"), B: T.Buffer((32, 32), "float16"), C: T.Buffer((64, 32), "float32")):
    As = T.alloc_buffer((64, 32), "float16", scope="shared")
    Bs = T.alloc_buffer((32, 32), "float16", scope="shared")
    Af = T.alloc_buffer((64, 32), "float16", scope="wmma.matrix_a")
    Bf = T.alloc_buffer((32, 32), "float16", scope="wmma.matrix_b")
    Cf = T.alloc_buffer((64, 32), "float32", scope="wmma.accumulator")
    for b in T.thread_binding(2, thread="blockIdx.x"):
        for w in T.thread_binding(2, thread="threadIdx.y"):
            for row in range(16):
                for lane in T.thread_binding(32, thread="threadIdx.x"):
                    with T.block("fetch"):
                        i = T.axis.spatial(32, w * 16 + row)
                        T.writes(As[b * 32 + i, lane], Bs[i, lane])
                        T.block_attr({"buffer_dim_align": [[0, 0, 16, 8], [1, 0, 16, 8]]})
                        As[b * 32 + i, lane] = A[b * 32 + i, lane]
                        Bs[i, lane] = B[i, lane]
            for j in range(2):
                i = T.meta_var(b * 32 + w * 16)
                with T.block("tile"):
                    Cw = T.match_buffer(Cf[i : i + 16, j * 16 : j * 16 + 16], (16, 16), strides=("c0", "c1"), scope="wmma.accumulator", offset_factor=16)
                    Out = T.match_buffer(C[i : i + 16, j * 16 : j * 16 + 16], (16, 16), strides=("o0", "o1"), offset_factor=16)
                    T.tvm_fill_fragment(Cw.data, 16, 16, 16, tile_of(Cw), T.float32(1))
                    for k in range(2):
                        load(Af[i : i + 16, k * 16 : k * 16 + 16], As[i : i + 16, k * 16 : k * 16 + 16], "row_major", "wmma.matrix_a")
                        load(Bf[k * 16 : k * 16 + 16, j * 16 : j * 16 + 16], Bs[k * 16 : k * 16 + 16, j * 16 : j * 16 + 16], "row_major", "wmma.matrix_b")
                        with T.block("product"):
                            Aw = T.match_buffer(Af[i : i + 16, k * 16 : k * 16 + 16])
                            Bw = T.match_buffer(Bf[k * 16 : k * 16 + 16, j * 16 : j * 16 + 16])
                            T.tvm_mma_sync(Cw.data, tile_of(Cw), Aw.data, tile_of(Aw), Bw.data, tile_of(Bw), Cw.data, tile_of(Cw))
                    T.tvm_store_matrix_sync(Cw.data, 16, 16, 16, tile_of(Cw), Out.access_ptr("w"), Out.strides[0], "row_major")


def expect(np, rng):
    a, b = rng.integers(-4, 5, (64, 32)).astype(np.float16), rng.integers(-4, 5, (32, 32)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.astype(np.float32) + 1}
