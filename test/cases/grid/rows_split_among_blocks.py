# what: a block gets fewer rows where they are independent, and keeps them where they meet
# tolerance: 1e-5
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((37, 1024), "float32"), W: T.Tensor((1024,), "float32"), Y: T.Tensor((37, 1024), "float32"),
         Products: T.Tensor((37,), "float32"), Columns: T.Tensor((3, 1024), "float32"),
         Peaks: T.Tensor((3,), "float32")):
    with T.Kernel(3, threads=128) as block:
        x, peak = T.alloc_fragment((16, 1024), "float32"), T.alloc_fragment((16,), "float32")
        T.copy(X[16 * block, 0], x)
        T.reduce_max(x, peak, dim=1)
        for i in T.serial(16):
            for j in T.Parallel(1024):
                x[i, j] = (x[i, j] - peak[i]) * W[j] + block
        T.copy(x, Y[16 * block, 0])
    with T.Kernel(2, threads=64) as block:
        tile = T.alloc_shared((32, 128), "float32")
        terms, total = T.alloc_fragment((32, 128), "float32"), T.alloc_fragment((32,), "float32")
        T.clear(terms)
        for k in T.Pipelined(8, num_stages=2):
            T.copy(X[32 * block, 128 * k], tile)
            for i, j in T.Parallel(32, 128):
                terms[i, j] += tile[i, j] * W[128 * k + j]
        T.reduce_sum(terms, total, dim=1)
        T.copy(total, Products[32 * block])
    with T.Kernel(3, threads=128) as block:
        x, sums = T.alloc_fragment((16, 1024), "float32"), T.alloc_fragment((1024,), "float32")
        T.copy(X[16 * block, 0], x)
        T.reduce_sum(x, sums, dim=0)
        T.copy(sums, Columns[block, 0])
    with T.Kernel(3, threads=128) as block:
        x, peak = T.alloc_fragment((16, 1024), "float32"), T.alloc_fragment((16,), "float32")
        highest = T.alloc_fragment((1,), "float32")
        T.copy(X[16 * block, 0], x)
        T.reduce_max(x, peak, dim=1)
        T.reduce_max(peak, highest, dim=0)
        Peaks[block] = highest[0]


def expect(np, rng):
    x, w = rng.standard_normal((37, 1024), np.float32), rng.standard_normal(1024, np.float32)
    blocks = np.pad(x, ((0, 11), (0, 0))).reshape(3, 16, 1024)
    y = (x - x.max(1, keepdims=True)) * w + (np.arange(37) // 16).astype(np.float32)[:, None]
    return {"X": x, "W": w}, {"Y": y, "Products": x @ w, "Columns": blocks.sum(1), "Peaks": blocks.max((1, 2))}
