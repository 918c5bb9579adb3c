# what: T.ptx_mma of each type, and wmma of tf32, in a file whose import is a comment, as TVM prints it
# arch: sm_90a

# from tvm.script import tir as T

SHAPES = [
    (16, 8, "float16", "fp16", "float16", "fp16"),
    (16, 8, "bfloat16", "bf16", "float32", "fp32"),
    (16, 16, "bfloat16", "bf16", "float32", "fp32"),
    (16, 4, "float32", "tf32", "float32", "fp32"),
    (16, 8, "float32", "tf32", "float32", "fp32"),
    (16, 16, "int8", "int8", "int32", "int32"),
    (16, 32, "uint8", "uint8", "int32", "int32"),
    (16, 32, "float8_e4m3fn", "e4m3", "float32", "fp32"),
    (8, 16, "int8", "int8", "int32", "int32"),
]


@T.macro
def product(A, C, lane, index, m, k, dtype, name, sums, sums_name):
    run = 4 // T.dtype(dtype).bytes
    a = T.decl_buffer((m * k // 32,), dtype, scope="local")
    b = T.decl_buffer((k // 4,), dtype, scope="local")
    c = T.decl_buffer((m // 4,), sums, scope="local")
    for i in T.unroll(m * k // 32):
        word = i // run
        a[i] = A[lane // 4 + word % (m // 8) * 8, (word // (m // 8) * 4 + lane % 4) * run + i % run]
    for i in T.unroll(k // 4):
        b[i] = A[16 + lane // 4, (i // run * 4 + lane % 4) * run + i % run]
    for i in T.unroll(m // 4):
        c[i] = 1
    T.ptx_mma(f"m{m}n8k{k}", "row", "col", name, name, sums_name, a.data, 0, b.data, 0, c.data, 0, False, dtype=sums)
    for i in T.unroll(m // 4):
        C[index, lane // 4 + i // 2 * 8, lane % 4 * 2 + i % 2] = c[i]


def products(A, C, lane):
    for index, shape in enumerate(SHAPES):
        product(A, C, lane, index, *shape)


@T.prim_func
def main(A: T.Buffer((32, 32), "float32"), C: T.Buffer((9, 16, 8), "float32"), D: T.Buffer((16, 16), "float32")):
    lane = T.launch_thread("threadIdx.x", 32)
    products(A, C, lane)
    a = T.decl_buffer((128,), scope="wmma.matrix_a")
    b = T.decl_buffer((128,), scope="wmma.matrix_b")
    d = T.decl_buffer((256,), scope="wmma.accumulator")
    rows = T.tvm_access_ptr(T.type_annotation(dtype="float32"), A.data, 0, 512, 1, dtype="handle")
    T.tvm_fill_fragment(d.data, 16, 16, 8, 0, 0.0)
    T.tvm_load_matrix_sync(a.data, 16, 16, 8, 0, rows, 32, "row_major")
    T.tvm_load_matrix_sync(b.data, 16, 16, 8, 0, rows, 32, "row_major")
    T.tvm_mma_sync(d.data, 0, a.data, 0, b.data, 0, d.data, 0)
    T.tvm_store_matrix_sync(d.data, 16, 16, 8, 0, D.data, 16, "row_major")


def expect(np, rng):
    a, c = rng.integers(0, 5, (32, 32)).astype(np.float32), np.zeros((9, 16, 8), np.float32)
    want = np.stack([a[:16, :k] @ a[16:24, :k].T + 1 for k in (8, 8, 16, 4, 8, 16, 32, 32, 16)])
    want[8, 8:] = 0
    return {"A": a, "C": c}, {"C": want, "D": a[:16, :8] @ a[:8, :16]}
