# what: a pipelined GEMM works on tiles at offsets in one shared buffer, fetched from a tensor at an offset
import tilelang.language as T


@T.prim_func
def main(Flat: T.Tensor((3 * 64 * 128 + 8,), "float16"), C: T.Tensor((64, 64), "float32"), skip: T.int32):
    with T.Kernel(1, threads=128):
        A = T.decl_buffer((64, 120), "float16", data=Flat.data, strides=(128, 1), elem_offset=skip)
        B = T.decl_buffer((128, 64), "float16", data=Flat.data, elem_offset=2 * 64 * 128 + 8)
        pool = T.alloc_shared((8192,), "uint8")
        a = T.decl_buffer((64, 32), "float16", data=pool.data)
        b = T.decl_buffer((32, 64), "float16", data=pool.data, elem_offset=2048)
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 32], a)
            T.copy(B[k * 32, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)


def expect(np, rng):
    flat = rng.integers(-3, 4, 3 * 64 * 128 + 8).astype(np.float16)
    a, b = flat[3 : 3 + 8192].reshape(64, 128)[:, :120], flat[16392:].reshape(128, 64)[:120]
    return {"Flat": flat, "skip": 3}, {"C": a.astype(np.float32) @ b}
