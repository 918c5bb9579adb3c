# what: a loop whose condition comes from a reduction across threads still gets its barriers
import tilelang.language as T


@T.prim_func
def halve(A: T.Tensor((128,), T.int32), Out: T.Tensor((128,), T.int32)):
    with T.Kernel(1, threads=128):
        tx = T.get_thread_binding()
        s = T.alloc_shared((128,), T.int32)
        own = T.alloc_local((1,), T.int32)
        total = T.alloc_local((1,), T.int32)
        own[0] = A[tx]
        total[0] = 1000
        while total[0] >= 500:
            s[tx] = own[0] // 2
            own[0] = s[127 - tx]
            with T.attr(T.comm_reducer(lambda a, b: a + b, [T.int32(0)]), "reduce_scope", 0):
                T.evaluate(T.tvm_thread_allreduce(1, own[0], True, total[0], tx))
        Out[tx] = own[0]


def expect(np, rng):
    a = own = rng.integers(0, 100, 128).astype(np.int32)
    total = 1000
    while total >= 500:
        own = own[::-1] // 2
        total = own.sum()
    return {"A": a}, {"Out": own}
