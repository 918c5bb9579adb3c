# what: T.gemm_sp of each type, with metadata of each width, transposed, from registers, and too shallow for mma.sp
# arch: sm_80 sm_90a
import tilelang.language as T

M, N, K = 64, 48, 128
# The operands' type, the metadata's, the depth, which of A, E and B are transposed, and where A and B are held.
FORMS = [
    (T.float16, T.uint8, 128, "AEB", T.alloc_shared),
    (T.bfloat16, T.int32, 64, "", T.alloc_fragment),
    (T.float32, T.int16, 32, "B", T.alloc_shared),
    (T.int8, T.int32, 128, "B", T.alloc_shared),
    (T.int8, T.int8, 64, "AE", T.alloc_fragment),
    (T.float8_e4m3fn, T.int16, 128, "B", T.alloc_shared),
    (T.float16, T.int16, 16, "", T.alloc_shared),
    (T.float32, T.uint8, 8, "AE", T.alloc_shared),
]


@T.macro
def fetch(allocate, rows, columns, dtype, transposed, element):
    tile = allocate((columns, rows) if transposed else (rows, columns), dtype)
    for i, j in T.Parallel(rows, columns):
        if transposed:
            tile[j, i] = element(i, j)
        else:
            tile[i, j] = element(i, j)
    return tile


@T.macro
def multiply(Kept, Codes, B, C, index):
    dtype, word, depth, transposed, allocate = FORMS[index]
    per_word = word.bits // 4
    groups = depth // (2 if dtype == T.float32 else 4)
    flags = [name in transposed for name in "AEB"]

    def pack(i, j):
        return sum(Codes[index, i, j * per_word + at] << 4 * at for at in range(per_word))

    kept = fetch(allocate, M, depth // 2, dtype, flags[0], lambda i, j: Kept[i, j])
    places = fetch(T.alloc_shared, M, groups // per_word, word, flags[1], pack)
    b = fetch(allocate, depth, N, dtype, flags[2], lambda i, j: B[i, j])
    total = T.alloc_fragment((M, N), T.int32 if dtype == T.int8 else T.float32)
    T.gemm_sp(kept, places, b, total, *flags, clear_accum=True)
    T.copy(total, C[index, :, :])


def multiply_all(*tensors):
    for index in range(len(FORMS)):
        multiply(*tensors, index)


@T.prim_func
def forms(
    Kept: T.Tensor((M, K // 2), T.float32),
    Codes: T.Tensor((len(FORMS), M, K // 4), T.int32),
    B: T.Tensor((K, N), T.float32),
    C: T.Tensor((len(FORMS), M, N), T.float32),
):
    with T.Kernel(1, threads=128):
        multiply_all(Kept, Codes, B, C)


def expect(np, rng):
    kept, b = rng.integers(-4, 5, (64, 64)), rng.integers(-4, 5, (128, 48))
    codes, c = np.zeros((8, 64, 32), np.int32), []
    for index, depth in enumerate((128, 64, 32, 128, 64, 128, 16, 8)):
        size = 2 if index in (2, 7) else 4  # Of a group: float32 keeps one of two.
        places = np.sort(rng.random((64, depth // size, size)).argsort(axis=2)[..., : size // 2], axis=2)
        dense = np.zeros((64, depth // size, size))
        np.put_along_axis(dense, places, kept[:, : depth // 2].reshape(places.shape), axis=2)
        codes[index, :, : depth // size] = places @ [1, 4] if size == 4 else np.where(places[..., 0], 0b1110, 0b0100)
        c.append(dense.reshape(64, depth) @ b[:depth])
    return {"Kept": kept.astype(np.float32), "Codes": codes, "B": b.astype(np.float32)}, {"C": np.array(c, np.float32)}
