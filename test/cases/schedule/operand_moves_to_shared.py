# what: An operand that leaves its accumulators no registers waits in shared memory, and its GEMM runs in pieces.
# arch: sm_90a
import tilelang.language as T

F16, F32 = "float16", "float32"
BY_ROWS = T.GemmWarpPolicy.FullRow


@T.prim_func
def main(Q: T.Tensor((128, 256), F16), K: T.Tensor((2, 64, 256), F16), Out: T.Tensor((128, 256), F32)):
    with T.Kernel(1, threads=256):
        q = T.alloc_fragment((128, 256), F16)
        k = T.alloc_shared((64, 256), F16)
        score = T.alloc_fragment((128, 64), F32)
        weight = T.alloc_fragment((128, 64), F16)
        out = T.alloc_fragment((128, 256), F32)
        T.copy(Q, q)
        T.clear(out)
        for step in T.Pipelined(2, num_stages=2):
            T.copy(K[step, :, :], k)
            for piece in T.serial(2):
                at = piece * 128
                T.gemm(q[:, at:at + 128], k[:, at:at + 128], score, transpose_B=True, clear_accum=piece == 0,
                       policy=BY_ROWS)
            T.copy(score, weight)
            T.gemm(weight, k, out, policy=BY_ROWS)
        T.copy(out, Out)


def expect(np, rng):
    q, k = (rng.integers(-1, 2, shape).astype(np.float32) for shape in ((128, 256), (2, 64, 256)))
    return {"Q": q.astype(np.float16), "K": k.astype(np.float16)}, {"Out": sum(q @ each.T @ each for each in k)}
