# what: Serial split-K that polls in a `for` loop keeps the order in which its blocks start.
# arch: sm_90a
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((64, 128), "float16"), B: T.Tensor((128, 16), "float16"), Turn: T.Tensor((150,), "int32"),
         C: T.Tensor((150, 64, 16), "float32")):
    with T.Kernel(150, 3, threads=128) as (tile, part):
        a = T.alloc_shared((64, 16), "float16")
        b = T.alloc_shared((16, 16), "float16")
        c = T.alloc_fragment((64, 16), "float32")
        thread = T.get_thread_binding()
        T.clear(c)
        for k in T.Pipelined(part + 1, num_stages=2):
            T.copy(A[0, k * 16], a)
            T.copy(B[k * 16, 0], b)
            T.gemm(a, b, c)
        if thread == 0:
            for _ in T.serial(1 << 30):
                if T.atomic_add(Turn[tile], 0, memory_order="acquire", return_prev=True) == part:
                    break
        T.sync_threads()
        for i, j in T.Parallel(64, 16):
            C[tile, i, j] += c[i, j]
        T.sync_threads()
        if thread == 0:
            T.atomic_add(Turn[tile], 1, memory_order="release")


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(64, 128), (128, 16)])
    total = sum(a[:, :k].astype(np.float32) @ b[:k].astype(np.float32) for k in (16, 32, 48))
    inputs = {"A": a, "B": b, "Turn": np.zeros(150, np.int32), "C": np.zeros((150, 64, 16), np.float32)}
    return inputs, {"C": np.stack([total] * 150)}
