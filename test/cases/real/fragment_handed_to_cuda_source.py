# what: CUDA C sees a thread's elements of a fragment in the order of the author's layout
import tilelang.language as T

SOURCE = r"""
TL_DEVICE float number(float* own, const float* factors) {
  for (int index = 0; index < 8; ++index) own[index] = own[index] * factors[index % 2] + index;
  return own[1];
}
"""


@T.prim_func
def main(X: T.Tensor((16, 32), "float32"), Out: T.Tensor((16, 32), "float32"), Second: T.Tensor((64,), "float32")):
    with T.Kernel(1, threads=64, prelude=SOURCE):
        tile = T.alloc_fragment((16, 32), "float32")
        T.annotate_layout({tile: T.Fragment((16, 32), lambda i, j: (i % 8 * 8 + j // 4, j % 4 * 2 + i // 8))})
        T.copy(X, tile)
        Second[T.get_thread_binding()] = T.call_extern("float32", "number", tile.data, X.data)
        T.copy(tile, Out)


def expect(np, rng):
    x = rng.integers(1, 99, (16, 32)).astype(np.float32)
    i, j = np.indices(x.shape)
    out = (x * x[0, i // 8] + j % 4 * 2 + i // 8).astype(np.float32)
    return {"X": x}, {"Out": out, "Second": out[8:, ::4].ravel()}
