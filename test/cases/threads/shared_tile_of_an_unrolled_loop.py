# what: a tile that two iterations fill with the same zeros is written in both, though LLVM keeps one store
from tvm.script import tir as T


@T.prim_func
def main(X: T.Buffer((140,), "int64"), Sums: T.Buffer((56,), "int64")):
    with T.launch_thread("blockIdx.x", 1), T.launch_thread("threadIdx.x", 7) as tx:
        for k in T.unroll(5):
            tile = T.decl_buffer((7, 8), "int64", scope="shared")
            for v in T.vectorized(8):
                tile[tx, v] = T.if_then_else((k * 7 + tx) * 8 + v < 140, X[(k * 7 + tx) * 8 + v], T.int64(0))
            if k % 2 == 0:
                for v in range(8):
                    T.evaluate(T.call_extern("int64", "atomicAdd", T.address_of(Sums[tx * 8 + v]), tile[tx, v]))


def expect(np, rng):
    x = rng.integers(-9, 9, 140)
    return {"X": x, "Sums": np.zeros(56, np.int64)}, {"Sums": np.pad(x, (0, 140)).reshape(5, 56)[::2].sum(0)}
