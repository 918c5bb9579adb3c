# what: a large integer with few significant bits becomes infinite in float16, and stays so when widened
import tilelang.language as T


@T.prim_func
def main(U: T.Tensor((32,), "uint32"), S: T.Tensor((32,), "int32"), Out: T.Tensor((3, 32), "float32")):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            Out[0, i] = T.cast(T.cast(U[i] << T.uint32(29), "float16"), "float32")
            Out[1, i] = T.cast(T.cast(S[i] << 29, "float16"), "float32")
            Out[2, i] = T.cast(T.cast(S[i], "float16"), "float32")


def expect(np, rng):
    u = np.arange(32, dtype=np.uint32)
    s = np.concatenate([np.arange(65512, 65528), -np.arange(65512, 65528)]).astype(np.int32)
    with np.errstate(over="ignore"):
        out = np.stack([(u << np.uint32(29)).astype(np.float16), (s << 29).astype(np.float16), s.astype(np.float16)])
    return {"U": u, "S": s}, {"Out": out.astype(np.float32)}
