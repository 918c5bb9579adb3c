# what: A producer follows a `while`, a `continue` and a `break`.
import tilelang.language as T

F16, F32 = "float16", "float32"


@T.prim_func
def main(A: T.Tensor((9, 64, 64), F16), B: T.Tensor((9, 64, 64), F16), Marks: T.Tensor((2, 9), "int32"),
         C: T.Tensor((2, 64, 64), F32)):
    with T.Kernel(2, threads=128) as block:
        a = T.alloc_shared((64, 64), F16)
        b = T.alloc_shared((64, 64), F16)
        c = T.alloc_fragment((64, 64), F32)
        T.clear(c)
        for k in T.Pipelined(9, num_stages=3):
            if Marks[block, k] == 0:
                continue
            T.copy(A[k, :, :], a)
            T.copy(B[k, :, :], b)
            T.gemm(a, b, c)
            if Marks[block, k] < 0:
                break
        step = T.alloc_var("int32")
        while step < 9:
            T.copy(B[step, :, :], a)
            T.copy(A[step, :, :], b)
            T.gemm(a, b, c)
            step += block + 1
        T.copy(c, C[block, :, :])


def expect(np, rng):
    def small(*shape):
        return rng.integers(-2, 3, shape).astype(np.float16)

    a, b = small(9, 64, 64), small(9, 64, 64)
    marks = np.array([[1, 0, 1, 1, 0, 1, -1, 1, 1], [0, -1, 1, 1, 1, 1, 1, 1, 1]], np.int32)
    first, second = a.astype(np.float32) @ b, b.astype(np.float32) @ a
    wanted = [first[[0, 2, 3, 5, 6]].sum(0) + second.sum(0), first[1] + second[::2].sum(0)]
    return {"A": a, "B": b, "Marks": marks}, {"C": np.stack(wanted)}
