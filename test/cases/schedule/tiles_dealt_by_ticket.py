# what: A producer waits at a gate for the number that one thread draws and shares.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((7, 64, 256), F16), B: T.Tensor((256, 64), F16), Next: T.Tensor((1,), "int32"),
         C: T.Tensor((7, 64, 64), F32)):
    with T.Kernel(2, threads=128):
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        ticket = T.alloc_shared((1,), "int32")
        while True:
            if T.get_thread_binding() == 0:
                ticket[0] = T.atomic_add(Next[0], 1, return_prev=True)
            T.sync_threads()
            tile = ticket[0]
            if tile >= 7:
                break
            T.clear(c)
            for k in T.Pipelined(4, num_stages=3):
                T.copy(A[tile, 0, k * 64], a)
                T.copy(B[k * 64, 0], b)
                T.gemm(a, b, c)
            T.copy(c, C[tile, :, :])


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b = small(7, 64, 256), small(256, 64)
    return {"A": a, "B": b, "Next": np.zeros(1, np.int32)}, {"C": a.astype(np.float32) @ b}
