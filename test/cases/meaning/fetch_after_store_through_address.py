# what: A tensor made from an address aliases the parameter that a pipelined loop loads.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((5, 256), "float32")):
    with T.Kernel(1, threads=128):
        Next = T.make_tensor(T.reinterpret(T.address_of(X[1, 0]), T.int64), (4, 256), "float32")
        row = T.alloc_shared((256,), "float32")
        for k in T.Pipelined(4, num_stages=3):
            T.copy(X[k, :], row)
            for i in T.Parallel(256):
                Next[k, i] = row[255 - i] + 1
            T.sync_threads()


def expect(np, rng):
    x = rng.integers(-2, 3, (5, 256)).astype(np.float32)
    wanted = x.copy()
    for k in range(4):
        wanted[k + 1] = wanted[k, ::-1] + 1
    return {"X": x}, {"X": wanted}
