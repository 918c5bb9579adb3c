# what: each arm of a branch fills both tiles, by a copy or by a loop whose mask is the tensor's edge or hides more
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((60, 192), "float16"), B: T.Tensor((192, 64), "float16"), X: T.Tensor((60, 168), "float16"),
         Y: T.Tensor((192, 64), "float16"), Rows: T.Tensor((1,), "int32"), C: T.Tensor((60, 64), "float32")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.clear(c)
        for k in T.Pipelined(6, num_stages=3):
            if k < 3:
                T.copy(A[0, k * 64], a)
                T.copy(B[k * 64, 0], b)
            else:
                for i, j in T.Parallel(64, 64):
                    a[i, j] = T.if_then_else(i < 60 and (k - 3) * 64 + j < 168, X[i, (k - 3) * 64 + j], 0)
                for i, j in T.Parallel(64, 64):
                    b[i, j] = T.if_then_else((k - 3) * 64 + i < Rows[0], Y[(k - 3) * 64 + i, j], 0)
            T.gemm(a, b, c)
        T.copy(c, C[0, 0])


def expect(np, rng):
    a, b, x, y = (rng.integers(-3, 4, shape).astype(np.float16)
                  for shape in ((60, 192), (192, 64), (60, 168), (192, 64)))
    c = a.astype(np.float32) @ b + x[:, :150].astype(np.float32) @ y[:150]
    return {"A": a, "B": b, "X": x, "Y": y, "Rows": np.array([150], np.int32)}, {"C": c}
