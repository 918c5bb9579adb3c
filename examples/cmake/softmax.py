import tilelang
import tilelang.language as T
from tiles import rows_per_block


@tilelang.jit
def softmax(rows, columns, threads=128):
    band = rows_per_block(columns)

    @T.prim_func
    def kernel(Logits: T.Tensor((rows, columns), "float32"), Odds: T.Tensor((rows, columns), "float32")):
        with T.Kernel(T.ceildiv(rows, band), threads=threads) as block:
            tile = T.alloc_fragment((band, columns), "float32")
            summary = T.alloc_fragment((band,), "float32")
            T.copy(Logits[block * band, 0], tile)
            T.reduce_max(tile, summary, dim=1)
            for i, j in T.Parallel(band, columns):
                tile[i, j] = T.exp(tile[i, j] - summary[i])
            T.reduce_sum(tile, summary, dim=1)
            for i, j in T.Parallel(band, columns):
                Odds[block * band + i, j] = tile[i, j] / summary[i]

    return kernel
