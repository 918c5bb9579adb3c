# what: barriers that all roles pass alike are the block's; one behind a wait for another role is a role's own
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4,), "int32"), Y: T.Tensor((2, 4, 128), "int32"), Z: T.Tensor((384,), "int32")):
    with T.Kernel(1, threads=384):
        mailbox = T.alloc_shared((1,), "int32")
        passed = T.alloc_barrier(128)
        t = T.get_thread_binding()
        if t < 128:
            for k in T.serial(4):
                mailbox[0] = X[k]
                T.sync_threads()
                T.sync_threads()
        elif t < 256:
            for k in T.serial(4):
                T.sync_threads()
                Y[0, k, t - 128] = mailbox[0]
                T.sync_threads()
        else:
            for k in T.serial(4):
                T.sync_threads()
                Y[1, k, t - 256] = -mailbox[0]
                T.sync_threads()
        T.sync_threads()
        if t < 128:
            T.sync_threads()
            T.mbarrier_arrive(passed)
        else:
            T.mbarrier_wait_parity(passed, 0)
            T.sync_threads()
        Z[t] = t


def expect(np, rng):
    x = rng.integers(1, 99, 4).astype(np.int32)
    return {"X": x}, {"Y": np.repeat(np.stack([x, -x])[..., None], 128, 2), "Z": np.arange(384, dtype=np.int32)}
