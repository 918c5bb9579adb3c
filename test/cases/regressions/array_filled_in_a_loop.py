# what: LLVM carries elements of a local array round a loop in registers, which must start with a value
# arch: sm_90a
import tilelang.language as T

n = T.dynamic("n")


@T.prim_func
def main(A: T.Tensor((176, 187), "float16"), Rows: T.Tensor((64,), "int32"), Steps: T.Tensor((3,), "int16"),
         B: T.Tensor((n, 96), "float16"), Marks: T.Tensor((3,), "int32"), Spare: T.Tensor((192, 91), "float16")):
    with T.Kernel(T.ceildiv(n, 8), 3, threads=384) as (column, block):
        a = T.alloc_fragment((64, 64), "float16")
        b = T.alloc_shared((8, 32), "float16")
        c = T.alloc_fragment((64, 8), "float32")
        spare = T.alloc_shared((64, 32), "float16")
        flags = T.alloc_fragment((64, 32), "float32")
        T.clear(c)
        T.clear(flags)
        for k in T.Pipelined(3, num_stages=1):
            if T.cast(flags[40, 20], "int32") >= 0:
                for i, j in T.Parallel(64, 64):
                    a[i, j] = A[block * 64 + Rows[i], Steps[k] * 64 + j]
                T.copy(B[column * 8, k * 32], b)
                T.gemm(a[:, block * 8 : block * 8 + 32], b, c, transpose_B=True, clear_accum=block == 0,
                       policy=T.GemmWarpPolicy.FullRow)
            else:
                T.copy(Spare[block * 64, k * 32], spare)
        Marks[block] = T.cast(flags[block, 31], "int32") + 1


def expect(np, rng):
    indices = {"Rows": np.arange(64, dtype=np.int32), "Steps": np.arange(3, dtype=np.int16)}
    return indices | {"B": np.ones((8, 96), np.float16)}, {"Marks": np.ones(3, np.int32)}
