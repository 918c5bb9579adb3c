# what: a continue orders its iteration's stores before the loop's condition reads them
import tilelang.language as T


@T.prim_func
def count(Out: T.Tensor((1,), T.int32)):
    with T.Kernel(1, threads=128):
        flags = T.alloc_shared((128,), T.int32)
        turns = T.alloc_var(T.int32, init=0)
        T.clear(flags)
        while flags[100] < 5:
            turns += 1
            for i in T.Parallel(128):
                flags[i] = turns
            if turns % 2 == 1:
                continue
            turns += 2
        Out[0] = turns


def expect(np, rng):
    return {}, {"Out": np.array([5], np.int32)}
