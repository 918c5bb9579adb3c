# what: each trip of a while loop inside a pipelined loop sees the tile that it fetched
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((4, 128), "float32"), Y: T.Tensor((3, 4, 128), "float32")):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((128,), "float32")
        for outer in T.Pipelined(3, num_stages=3):
            row = T.alloc_var("int32", init=0)
            while row < 4:
                current = row
                row += 1
                T.copy(X[current, :], tile)
                for i in T.Parallel(128):
                    Y[outer, current, i] = tile[127 - i]


def expect(np, rng):
    x = rng.integers(1, 999, (4, 128)).astype(np.float32)
    return {"X": x}, {"Y": np.stack([x[:, ::-1]] * 3)}
