# what: two tiles do not share bytes across a branch that no barrier can enter
import tilelang.language as T


@T.prim_func
def swap(A: T.Tensor((128,), T.int32), Out: T.Tensor((100,), T.int32)):
    with T.Kernel(1, threads=128):
        thread = T.get_thread_binding()
        first = T.alloc_shared((128,), T.int32)
        second = T.alloc_shared((128,), T.int32)
        T.copy(A, first)
        if thread < 100:
            value = T.alloc_var(T.int32, init=first[127 - thread])
            while value > 9:
                value = value - 10
            second[thread] = value
        T.copy(second[0:100], Out)


def expect(np, rng):
    a = rng.integers(0, 99, 128, dtype=np.int32)
    return {"A": a}, {"Out": a[::-1][:100] % 10}
