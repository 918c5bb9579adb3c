# what: A load is not issued ahead of the bounded poll, by atomic_add, for the block that writes its source.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4, 64, 32), "float16"), B: T.Tensor((128, 64), "float16"), Ready: T.Tensor((4,), "int32"),
         Doubled: T.Tensor((4, 64, 32), "float16"), C: T.Tensor((64, 64), "float32")):
    with T.Kernel(5, threads=128) as block:
        a = T.alloc_shared((64, 32), "float16")
        b = T.alloc_shared((32, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        if block < 4:
            for i, j in T.Parallel(64, 32):
                Doubled[block, i, j] = X[block, i, j] * 2
            T.sync_threads()
            if T.get_thread_binding() == 0:
                T.atomic_add(Ready[block], 1, memory_order="release")
        else:
            T.clear(c)
            for k in T.Pipelined(4, num_stages=3):
                for _ in T.serial(1000000):
                    if T.atomic_add(Ready[k], 0, memory_order="acquire", return_prev=True) > 0:
                        break
                T.copy(Doubled[k, :, :], a)
                T.copy(B[k * 32, 0], b)
                T.gemm(a, b, c)
            T.copy(c, C)


def expect(np, rng):
    x, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(4, 64, 32), (128, 64)])
    product = 2 * np.concatenate(list(x), 1).astype(np.float32) @ b.astype(np.float32)
    return {"X": x, "B": b, "Ready": np.zeros(4, np.int32)}, {"C": product}
