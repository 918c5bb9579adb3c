# what: a loop that loads an operand keeps its meaning, whether or not it is a plain box
# arch: sm_90a sm_100a sm_80
import tilelang.language as T

FORMS = ["plain", "edge", "before", "inside", "transposed", "strided", "looked_up"]


@T.macro
def multiply(form, A, B, Start, C):
    a = T.alloc_shared((64, 64), T.float16)
    b = T.alloc_shared((64, 64), T.float16)
    total = T.alloc_fragment((64, 64), T.float32)
    T.clear(total)
    for k in T.Pipelined(2, num_stages=2):
        for i, j in T.Parallel(64, 64):
            column = k * 64 + j
            if form == "plain":
                a[i, j] = A[i + 8, column]
            elif form == "edge":
                if i + 100 < 128:
                    a[i, j] = A[i + 100, column]
                else:
                    a[i, j] = 0
            elif form == "before":
                a[i, j] = T.if_then_else(Start[1] + i >= 0, A[Start[1] + i, column], 0)
            elif form == "inside":
                a[i, j] = T.if_then_else(i < 40, A[i, column], 0)
            elif form == "transposed":
                a[i, j] = A[column, i]
            elif form == "strided":
                a[i, j] = A[2 * i, column]
            else:
                a[i, j] = A[Start[0] + i, column]
        T.copy(B[k * 64, 0], b)
        T.gemm(a, b, total)
    T.copy(total, C[FORMS.index(form), :, :])


@T.prim_func
def gemms(A: T.Tensor((128, 128), T.float16), B: T.Tensor((128, 64), T.float16), Start: T.Tensor((2,), T.int32),
          C: T.Tensor((7, 64, 64), T.float32)):
    for form in FORMS:
        with T.Kernel(1, threads=128):
            multiply(form, A, B, Start, C)


def expect(np, rng):
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in [(128, 128), (128, 64)])
    padded = np.pad(a, ((64, 64), (0, 0)))
    lefts = [a[8:72], padded[164:228], padded[59:123], a[:64] * (np.arange(64) < 40)[:, None], a.T[:64], a[::2],
             padded[134:198]]
    wanted = np.stack(lefts).astype(np.float32) @ b.astype(np.float32)
    return {"A": a, "B": b, "Start": np.array([70, -5], np.int32)}, {"C": wanted}
