# what: the statements after a `with` that holds a `break` or `continue` still run
import tilelang.language as T


@T.prim_func
def marks(Out: T.Tensor((2, 8), T.int32), stop: T.int32):
    with T.Kernel(1, threads=256):
        me = T.get_thread_binding()
        seen = T.alloc_local((8,), T.int32)
        T.clear(seen)
        for i in range(8):
            with T.If(i == stop):
                with T.Then():
                    break
            seen[i] += 1
            with T.ws(0):
                continue
            seen[i] += 10
        if me % 128 == 0:
            T.copy(seen, Out[me // 128, :])


def expect(np, rng):
    return {"stop": 5}, {"Out": np.outer([1, 11], np.arange(8) < 5).astype(np.int32)}
