# what: wmma of each shape and layout, on halves and bytes, straight from global memory
from tvm.script import tir as T


@T.macro
def product(A, B, C, m, n, dtype, sums, a_layout, b_layout, c_layout):
    a = T.decl_buffer((m * 16,), dtype, scope="wmma.matrix_a")
    b = T.decl_buffer((n * 16,), dtype, scope="wmma.matrix_b")
    c = T.decl_buffer((m * n,), sums, scope="wmma.accumulator")
    T.tvm_load_matrix_sync(a.data, m, n, 16, 0, A.access_ptr("r"), 32, a_layout)
    T.tvm_load_matrix_sync(b.data, m, n, 16, 0, B.access_ptr("r"), 32, b_layout)
    T.tvm_load_matrix_sync(c.data, m, n, 16, 0, C.access_ptr("r"), 32, c_layout)
    T.tvm_mma_sync(c.data, 0, a.data, 0, b.data, 0, c.data, 0)
    T.tvm_store_matrix_sync(c.data, m, n, 16, 0, C.access_ptr("w"), 32, c_layout)


@T.prim_func
def main(
    H: T.Buffer((32, 32), "float16"),
    Q: T.Buffer((32, 32), "int8"),
    Wide: T.Buffer((32, 32), "float32"),
    Tall: T.Buffer((32, 32), "float16"),
    Whole: T.Buffer((32, 32), "int32"),
):
    T.launch_thread("threadIdx.x", 32)
    product(H, H, Wide, 8, 32, "float16", "float32", "row_major", "col_major", "row_major")
    product(H, H, Tall, 32, 8, "float16", "float16", "col_major", "row_major", "col_major")
    product(Q, Q, Whole, 16, 16, "int8", "int32", "row_major", "row_major", "row_major")


def expect(np, rng):
    h, q = rng.integers(-4, 5, (32, 32)).astype(np.float16), rng.integers(-99, 99, (32, 32)).astype(np.int8)
    given = {"Wide": h.astype(np.float32), "Tall": h, "Whole": q.astype(np.int32)}
    wide, tall, whole = (each.copy() for each in given.values())
    wide[:8] += h[:8, :16] @ h[:, :16].T
    tall[:8] += (h[:16].T @ h[:16, :8]).T
    whole[:16, :16] += given["Whole"][:16, :16] @ given["Whole"][:16, :16]
    return {"H": h, "Q": q, **given}, {"Wide": wide, "Tall": tall, "Whole": whole}
