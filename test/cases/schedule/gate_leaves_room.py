# what: a gated product stays in registers for the next GEMM, in the room that its gate leaves
# arch: sm_90a
# args: --keep-tiles
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128, 64), "float16"), W: T.Tensor((3, 256, 128), "float16"), Y: T.Tensor((128, 128), "float32")):
    with T.Kernel(1, threads=256):
        x = T.alloc_shared((128, 64), "float16")
        up = T.alloc_shared((128, 64), "float16")
        side = T.alloc_shared((128, 64), "float16")
        down = T.alloc_shared((128, 128), "float16")
        hidden = T.alloc_shared((128, 128), "float16")
        value = T.alloc_fragment((128, 128), "float32")
        gate = T.alloc_fragment((128, 128), "float32")
        out = T.alloc_fragment((128, 128), "float32")
        T.copy(X, x)
        T.clear(out)
        for step in T.Pipelined(256 // 128, num_stages=2):
            T.copy(W[0, step * 128, 0], up)
            T.copy(W[1, step * 128, 0], side)
            T.copy(W[2, step * 128, 0], down)
            T.gemm(x, up, value, transpose_B=True, clear_accum=True)
            T.gemm(x, side, gate, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(128, 128):
                value[i, j] *= T.max(gate[i, j], 0)
            T.copy(value, hidden)
            T.gemm(hidden, down, out)
        T.copy(out, Y)


def expect(np, rng):
    x, w = (rng.integers(-1, 2, shape).astype(np.float32) for shape in ((128, 64), (3, 256, 128)))
    y = (x @ w[0, :, :64].T * np.maximum(x @ w[1, :, :64].T, 0)) @ w[2]
    return {"X": x.astype(np.float16), "W": w.astype(np.float16)}, {"Y": y}
