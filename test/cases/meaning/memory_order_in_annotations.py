# what: annotations={"memory_order": 3} makes the atomic a release, as in TileLang.
import tilelang.language as T

@T.prim_func
def main(X: T.Tensor((128,), 'float32'), Flag: T.Tensor((1,), 'int32'), H: T.Tensor((128,), 'float32'), C: T.Tensor((128,), 'float32')):
    with T.Kernel(2, threads=128) as x:
        if x == 0:
            T.copy(X, H)
            T.sync_threads()
            if T.get_thread_binding() == 0:
                T.atomic_add(Flag[0], 1, annotations={'memory_order': 3})
        else:
            while T.atomic_load(Flag[0], memory_order='acquire') == 0:
                pass
            T.copy(H, C)


def expect(np, rng):
    x = rng.integers(-2, 3, 128).astype(np.float32)
    return {"X": x, "Flag": np.zeros(1, np.int32)}, {"C": x}
