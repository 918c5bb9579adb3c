# what: TensorCoreIntrinEmitter multiplies each width of element, transposed or not, in tiles of 8 and of 16 columns
# arch: sm_80
import tilelang.language as T
from tilelang.intrinsics.mma_macro_generator import TensorCoreIntrinEmitter

FORMS = [
    ("float16", "float16", False, True, 2),
    ("bfloat16", "float32", True, False, 4),
    ("int8", "int32", False, True, 4),
    ("int8", "int32", True, False, 2),
    ("float32", "float32", False, False, 2),
]


@T.macro
def product(A, B, C, index, dtype, sums, a_transposed, b_transposed, warps):
    emitter = TensorCoreIntrinEmitter(dtype, dtype, sums, a_transposed, b_transposed, 2, warps, 32, 32 // warps, 64)
    with T.Kernel(1, threads=emitter.threads):
        left = T.alloc_shared((64, 64), dtype)
        right = T.alloc_shared((32, 64) if b_transposed else (64, 32), dtype)
        result = T.alloc_shared((64, 32), sums)
        a = T.alloc_local((emitter.warp_rows * emitter.local_size_a,), dtype)
        b = T.alloc_local((emitter.local_size_b,), dtype)
        c = T.alloc_local((emitter.warp_rows * emitter.local_size_out,), sums)
        for i, k in T.Parallel(64, 64):
            left[(k, i) if a_transposed else (i, k)] = A[i, k]
        for k, j in T.Parallel(64, 32):
            right[(j, k) if b_transposed else (k, j)] = B[k, j]
        T.clear(c)
        for step in T.serial(64 // emitter.micro_size_k):
            emitter.ldmatrix_a(a, left, step)
            emitter.ldmatrix_b(b, right, step)
            emitter.mma(a, b, c)
        emitter.stmatrix(c, result)
        T.copy(result, C[index, :, :])


def each_form(*tensors):
    for index, form in enumerate(FORMS):
        product(*tensors, index, *form)


@T.prim_func
def products(A: T.Tensor((64, 64), T.int8), B: T.Tensor((64, 32), T.int8), C: T.Tensor((5, 64, 32), T.int32)):
    each_form(A, B, C)


def expect(np, rng):
    a = rng.integers(-4, 5, (64, 64), dtype=np.int8)
    b = rng.integers(-4, 5, (64, 32), dtype=np.int8)
    return {"A": a, "B": b}, {"C": np.stack([a.astype(np.int32) @ b] * 5)}
