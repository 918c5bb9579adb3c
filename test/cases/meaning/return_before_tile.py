# what: threads that have returned still do their share of a tile statement, unless all have
import tilelang.language as T


@T.prim_func
def main(
    A: T.Tensor((256,), "int32"),
    Stay: T.Tensor((3,), "int32"),
    B: T.Tensor((3, 256), "int32"),
    Own: T.Tensor((3, 128), "int32"),
    Runs: T.Tensor((3,), "int32"),
):
    with T.Kernel(3, threads=128) as block:
        t = T.get_thread_binding()
        S = T.alloc_shared((256,), "int32")
        for step in T.serial(2):
            if 127 - t >= Stay[block] - step:
                T.thread_return()
            factor = A[step]
            T.copy(A, S)
            for i in T.Parallel(256):
                B[block, i] += S[255 - i] * factor
            Own[block, t] += 1
            Runs[block] += 1


def expect(np, rng):
    a, stay = rng.integers(1, 99, 256).astype(np.int32), np.array([100, 1, 0], np.int32)
    outputs = {
        "B": np.array([a[::-1] * (a[0] + a[1]), a[::-1] * a[0], 0 * a], np.int32),
        "Own": np.clip(stay[:, None] - np.arange(128)[::-1], 0, 2).astype(np.int32),
        "Runs": np.array([2, 1, 0], np.int32),
    }
    return {"A": a, "Stay": stay} | {name: np.zeros_like(value) for name, value in outputs.items()}, outputs
