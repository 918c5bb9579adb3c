# what: --auto-bind trusts no axis that names an element twice, nor a view that slides; it still spreads a fused loop.
# args: --auto-bind
from tvm.script import tir as T


@T.prim_func
def overlap(A: T.Buffer((15,), "int32"), B: T.Buffer((15,), "int32"), C: T.Buffer((6, 50), "int32")):
    for i, j in T.grid(8, 8):
        with T.block("diagonals"):
            d = T.axis.spatial(15, i + j)
            A[d] = A[d] + 1
    for i in range(8):
        for j in range(8):
            window = T.decl_buffer((8,), "int32", B.data, elem_offset=i)
            window[j] = window[j] + 1
    for fused in range(300):
        with T.block("fused"):
            row, column = T.axis.spatial(6, fused // 50), T.axis.spatial(50, fused % 50)
            C[row, column] = row * 100 + column


def expect(np, rng):
    counts = np.convolve(np.ones(8), np.ones(8)).astype(np.int32)
    places = (np.arange(6)[:, None] * 100 + np.arange(50)).astype(np.int32)
    return {"A": np.zeros(15, np.int32), "B": np.zeros(15, np.int32)}, {"A": counts, "B": counts, "C": places}
