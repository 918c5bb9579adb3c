# what: a block in which every thread makes an atomic update keeps its threads
# args: --limit num_sms=1
import tilelang.language as T


@T.prim_func
def count(X: T.Tensor((64, 128), T.float16), Seen: T.Tensor((64,), T.int32)):
    with T.Kernel(64, threads=128) as row:
        for j in T.Parallel(128):
            X[row, j] += 1
        T.atomic_add(Seen[row], T.get_thread_binding() % 2)


def expect(np, rng):
    x = rng.integers(0, 99, (64, 128)).astype(np.float16)
    return {"X": x, "Seen": np.zeros(64, np.int32)}, {"X": x + 1, "Seen": np.full(64, 64, np.int32)}
