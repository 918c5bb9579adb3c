# what: a buffer may lie at an offset, on a region, or at a pointer into another
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((8, 32), "int32"), Out: T.Tensor((9, 32), "int32"), row: T.int32):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        tile = T.alloc_shared((8, 32), "int32")
        T.copy(A, tile)
        T.copy(T.decl_buffer((32,), "int32", data=A.data, elem_offset=row * 32 + 1), Out[0, :])
        T.copy(T.Tensor((32,), "int32", tile.data), Out[1, :])
        corner = T.match_buffer(A[2:6, 8:16], (4, 8), "int32")
        Out[2, me] = corner[me // 8, me % 8]
        Out[3, me] = T.make_tensor(T.address_of(tile[row, 0]), (64,), "int16")[me * 2]
        Out[4, me] = T.make_tensor(T.handle_add_byte_offset(tile.data, 256), (32,), "int32")[me]
        Out[5, me] = T.make_tensor(T.handle_add_byte_offset(A.data, 128), (32,), "int32")[me] + T.isnullptr(A.data)
        Out[6, me] = A.get_flattened_buffer()[A.offset_of([3, me])[0]] + A.vload([0, me])
        if me < 8:
            Out.vstore([7, me * 4], T.shfl_xor(A.vload([7, me * 4], "int32x4"), 1, mask=0xFF))
        Out[8, me] = T.Select(me.equal(3), A[1, 4:9].region[1].extent, A.shape[1].value)


def expect(np, rng):
    a = rng.integers(0, 999, (8, 32), dtype=np.int32)
    rows = [a.ravel()[161:193], a[0], a[2:6, 8:16].ravel(), a[5], a[2], a[1], a[3] + a[0]]
    rows += [a[7].reshape(4, 2, 4)[:, ::-1].ravel(), np.where(np.arange(32) == 3, 5, 32)]
    return {"A": a, "row": 5}, {"Out": np.array(rows, np.int32)}
