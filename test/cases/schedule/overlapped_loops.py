# what: GEMMs overlap the next iteration when counted, under a guard, before a break and in a while, for 0 to 4 trips.
# arch: sm_90a
import tilelang.language as T

F16, F32 = "float16", "float32"
BY_ROWS = T.GemmWarpPolicy.FullRow


@T.macro
def attend(K, V, at, q, out):
    k = T.alloc_shared((64, 64), F16)
    v = T.alloc_shared((64, 64), F16)
    score = T.alloc_fragment((64, 64), F32)
    weight = T.alloc_fragment((64, 64), F16)
    T.copy(K[at, :, :], k)
    T.gemm(q, k, score, transpose_B=True, clear_accum=True, policy=BY_ROWS)
    for i, j in T.Parallel(64, 64):
        score[i, j] = T.min(T.max(score[i, j], 0), 3)
    for i, j in T.Parallel(64, 64):
        out[i, j] = -out[i, j]
    T.copy(score, weight)
    T.copy(V[at, :, :], v)
    T.gemm(weight, v, out, policy=BY_ROWS)


@T.prim_func
def main(Q: T.Tensor((64, 64), F16), K: T.Tensor((4, 64, 64), F16), V: T.Tensor((4, 64, 64), F16),
         Marks: T.Tensor((5, 4), "int32"), Out: T.Tensor((4, 5, 64, 64), F32)):
    for form in (0, 1, 2, 3):
        with T.Kernel(5, threads=128) as block:
            q = T.alloc_shared((64, 64), F16)
            out = T.alloc_fragment((64, 64), F32)
            T.copy(Q, q)
            T.clear(out)
            if form == 0:
                for step in T.Pipelined(block, num_stages=2):
                    attend(K, V, step, q, out)
            elif form == 1:
                for step in T.Pipelined(4, num_stages=2):
                    if Marks[block, step] > 0:
                        attend(K, V, step, q, out)
            elif form == 2:
                for step in T.Pipelined(4, num_stages=2):
                    if Marks[block, step] <= 0:
                        break
                    attend(K, V, step, q, out)
            else:
                count = T.alloc_var("int32")
                while count < block:
                    attend(K, V, count, q, out)
                    count += 1
            T.copy(out, Out[form, block, :, :])


def expect(np, rng):
    q, k, v = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((64, 64), (4, 64, 64), (4, 64, 64)))
    marks = np.array([[0, 0, 0, 0], [1, 0, 0, 1], [0, 1, 1, 0], [1, 1, 0, 1], [1, 1, 1, 1]], np.int32)
    out = np.zeros((4, 5, 64, 64), np.float32)
    for block, row in enumerate(marks):
        for form, steps in enumerate((range(block), row.nonzero()[0], range(row.cumprod().sum()), range(block))):
            for step in steps:
                score = q.astype(np.float32) @ k[step].T.astype(np.float32)
                out[form, block] = score.clip(0, 3) @ v[step].astype(np.float32) - out[form, block]
    return {"Q": q, "K": k, "V": v, "Marks": marks}, {"Out": out}
