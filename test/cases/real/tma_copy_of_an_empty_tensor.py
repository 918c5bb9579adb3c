# what: T.tma_copy loads zeros from a tensor with no rows and stores nothing to one; sizes are int64
# arch: sm_90a
import tilelang.language as T

rows, columns, kept = T.dynamic("rows", "int64"), T.dynamic("columns"), T.dynamic("kept", "int64")


@T.prim_func
def main(
    X: T.Tensor((rows, columns), "float16"),
    Nowhere: T.Tensor((rows, columns), "float16"),
    Full: T.Tensor((kept, 64), "float16"),
    Tops: T.Tensor((3,), "int64"),
    Y: T.Tensor((2, 32, 64), "float16"),
):
    with T.Kernel(1, threads=128):
        band = T.alloc_shared((3, 32, 64), "float16")
        landed = T.alloc_barrier(128)
        top, far = Tops[0], Tops[1]
        T.tma_copy(X[0:32, 0:64], band[0, :, :], barrier=landed)
        T.tma_copy(Full[far : far + 32, :], band[1, :, :], barrier=landed)
        T.tma_copy(Full[top : top + 32, :], band[2, :, :], barrier=landed)
        T.barrier_arrive(landed)
        T.barrier_wait(landed, 0)
        T.copy(band[0:2, :, :], Y)
        T.tma_copy(band[2, :, :], Nowhere[0:32, 0:64])
        T.tma_copy(band[2, :, :], Full[Tops[2] : Tops[2] + 32, :])
        T.tma_store_wait(0)


def expect(np, rng):
    full, empty = rng.integers(1, 99, (80, 64)).astype(np.float16), np.zeros((0, 64), np.float16)
    moved = full.copy()
    moved[60:] = full[3:23]
    inputs = {"X": empty, "Nowhere": empty, "Full": full, "Tops": np.array([3, 1 << 32, 60], np.int64)}
    return inputs, {"Y": np.zeros((2, 32, 64), np.float16), "Full": moved}
