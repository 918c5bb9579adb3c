# what: the `data` of a buffer that is declared with `elem_offset` is the memory that it was given, not its own start
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((64,), "float32"), Y: T.Tensor((4, 8), "float32")):
    with T.Kernel(1, threads=32):
        middle = T.decl_buffer((32,), "float32", data=X.data, elem_offset=16)
        start = T.decl_buffer((32,), "float32", data=middle.data)
        early = T.decl_buffer((8,), "float32", data=middle.data, elem_offset=4)
        late = T.decl_buffer((8,), "float32", data=middle.data, elem_offset=middle.elem_offset + 4)
        pointed = T.decl_buffer((8,), "float32", data=T.address_of(X[8]), elem_offset=4)
        for i in T.Parallel(8):
            Y[0, i] = start[i]
            Y[1, i] = early[i]
            Y[2, i] = late[i]
            Y[3, i] = pointed[i]


def expect(np, rng):
    x = np.arange(64, dtype=np.float32)
    return {"X": x}, {"Y": np.stack([x[first : first + 8] for first in (0, 4, 20, 12)])}
