# what: an update that is the same in all threads happens once, in a tensor too; a bare atomic runs in every thread
import tilelang.language as T


@T.prim_func
def main(
    X: T.Tensor((8,), "int32"),
    G: T.Tensor((6,), "int32"),
    Seen: T.Tensor((256,), "int32"),
    Sums: T.Tensor((8,), "int32"),
):
    with T.Kernel(1, threads=256):
        S = T.alloc_shared((8,), "int32")
        t = T.get_thread_binding()
        T.copy(X, S)
        for i in T.serial(1, 8):
            S[i] += S[i - 1]
        T.copy(S, Sums)
        G[0] = 5
        for i in T.serial(8):
            G[0] += X[i]
        Seen[t] = G[0]
        old = G[1]
        G[1] = old + 7
        with T.ws(1):
            G[2] += 1
        if t >= 3 and t < 77:
            G[3] += 1
        G[4] += T.shfl_sync(X[0], 0)
        T.atomic_add(G[5], 1)


def expect(np, rng):
    x = rng.integers(1, 99, 8).astype(np.int32)
    g = np.array([5 + x.sum(), 8, 2, 2, 1 + x[0], 257], np.int32)
    return {"X": x, "G": np.ones(6, np.int32)}, {"G": g, "Seen": np.full(256, g[0]), "Sums": x.cumsum(dtype=np.int32)}
