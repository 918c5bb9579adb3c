# what: a sum into 16 bits is rounded once, so it does not stall where one thread adds many terms
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((2, 1024), "float16"), Sums: T.Tensor((2, 2), "float16")):
    with T.Kernel(1, threads=32):
        own, total = T.alloc_local((1024,), "float16"), T.alloc_local((1,), "float16")
        x, sums = T.alloc_fragment((2, 1024), "float16"), T.alloc_fragment((2,), "float16")
        T.copy(X, x)
        T.reduce_sum(x, sums, dim=1)
        T.copy(sums, Sums[0, :])
        if T.get_thread_binding() < 2:
            for i in T.serial(1024):
                own[i] = X[T.get_thread_binding(), i]
            T.reduce_sum(own, total, dim=0)
            Sums[1, T.get_thread_binding()] = total[0]


def expect(np, rng):
    x = rng.integers(0, 16, (2, 1024)).astype(np.float16)
    x[:, 0], x[:, -1] = 32768, -32768
    return {"X": x}, {"Sums": np.stack([x.astype(np.float32).sum(1)] * 2).astype(np.float16)}
