# what: T.gemm_sp of each type in a pipelined loop, on tiles that suit wgmma, with the kept elements in either order
# arch: sm_80 sm_90a
import tilelang.language as T

M, N, K = 128, 64, 256
# The operands' type, one trip's depth, whether A and B are transposed, and where A is held.
FORMS = [
    (T.float16, 64, False, False, T.alloc_shared),
    (T.float16, 32, True, True, T.alloc_shared),
    (T.bfloat16, 64, False, True, T.alloc_fragment),
    (T.float32, 32, False, True, T.alloc_shared),
    (T.int8, 128, False, True, T.alloc_shared),
    (T.float8_e4m3fn, 64, False, True, T.alloc_shared),
]


@T.macro
def multiply(Kept, Codes, B, C, index):
    dtype, depth, a_is_transposed, b_is_transposed, allocate = FORMS[index]
    words = depth // (8 if dtype == T.float32 else 16)
    with T.Kernel(1, threads=128 if index % 2 else 256):
        kept = allocate((depth // 2, M) if a_is_transposed else (M, depth // 2), dtype)
        places = T.alloc_shared((M, words), T.uint16)
        b = T.alloc_shared((N, depth) if b_is_transposed else (depth, N), dtype)
        total = T.alloc_fragment((M, N), T.int32 if dtype == T.int8 else T.float32)
        T.clear(total)
        for k in T.Pipelined(K // depth, num_stages=2):
            for i, j in T.Parallel(M, depth // 2):
                kept[(j, i) if a_is_transposed else (i, j)] = Kept[i, k * (depth // 2) + j]
            T.copy(Codes[index, :, k * words : (k + 1) * words], places)
            for i, j in T.Parallel(depth, N):
                b[(j, i) if b_is_transposed else (i, j)] = B[k * depth + i, j]
            T.gemm_sp(kept, places, b, total, a_is_transposed, False, b_is_transposed)
        T.copy(total, C[index, :, :])


def multiply_all(*tensors):
    for index in range(len(FORMS)):
        multiply(*tensors, index)


@T.prim_func
def forms(
    Kept: T.Tensor((M, K // 2), T.float32),
    Codes: T.Tensor((len(FORMS), M, K // 8), T.uint16),
    B: T.Tensor((K, N), T.float32),
    C: T.Tensor((len(FORMS), M, N), T.float32),
):
    multiply_all(Kept, Codes, B, C)


def expect(np, rng):
    kept, b = rng.integers(-4, 5, (128, 128)), rng.integers(-4, 5, (256, 64))
    codes, c = np.zeros((6, 128, 32), np.uint16), []
    for index in range(6):
        size = 2 if index == 3 else 4  # Of a group: float32 keeps one of two.
        places = rng.random((128, 256 // size, size)).argsort(axis=2)[..., : size // 2]
        dense = np.zeros((128, 256 // size, size))
        np.put_along_axis(dense, places, kept.reshape(places.shape), axis=2)
        groups = places @ [1, 4] if size == 4 else np.where(places[..., 0], 0b1110, 0b0100)
        codes[index, :, : 64 // size] = groups.reshape(128, -1, 4) @ [1, 16, 256, 4096]
        c.append(dense.reshape(128, 256) @ b)
    return {"Kept": kept.astype(np.float32), "Codes": codes, "B": b.astype(np.float32)}, {"C": np.array(c, np.float32)}
