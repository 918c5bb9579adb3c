# what: a shared load that does not change in a loop is still checked against its own buffer
import tilelang.language as T


@T.prim_func
def main(In: T.Tensor((7, 100), "int64"), Out: T.Tensor((7, 7), "int64")):
    with T.Kernel(1, threads=48):
        table = T.alloc_shared((7, 100), "int64")
        sums = T.alloc_shared((7, 7), "int64")
        T.copy(In, table)
        for i, j in T.Parallel(7, 7):
            sums[i, j] = 0
            for step in T.serial(7):
                if step > i:
                    break
                sums[i, j] = T.cast(sums[i, j], "float32") + T.cast(table[i, i * 7 + j], "int32") % 7
        T.copy(sums, Out)


def expect(np, rng):
    table = rng.integers(0, 100, (7, 100))
    i, j = np.indices((7, 7))
    return {"In": table}, {"Out": (i + 1) * (table[i, i * 7 + j] % 7)}
