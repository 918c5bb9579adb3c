# what: a pipelined loop counts down the variable that gave its trip count, and runs again
# args: --limit max_shared_memory_per_block=60000
import tilelang.language as T


@T.prim_func
def countdown(A: T.Tensor((384, 192), T.float16), C: T.Tensor((384, 64), T.float32)):
    with T.Kernel(6, threads=128) as row:
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        left = T.alloc_var(T.int32)
        T.clear(c)
        for half in range(2):
            left = 3
            for step in T.Pipelined(left, num_stages=3):
                T.copy(A[row * 64, step * 64], a)
                T.copy(A[0, step * 64], b)
                T.gemm(a, b, c, transpose_B=True)
                left -= 1
        T.copy(c, C[row * 64, 0])


def expect(np, rng):
    a = rng.integers(-2, 3, (384, 192)).astype(np.float32)
    return {"A": a.astype(np.float16)}, {"C": 2 * a @ a[:64].T}
