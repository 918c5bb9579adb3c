# what: a reduction over threads, with guards on both kinds of axis, feeds a second pass over each row
# tolerance: 1e-6
from tvm.script import tir as T


@T.prim_func
def main(a: T.handle, b: T.handle):
    m, n = T.int32(), T.int32()
    A, B = T.match_buffer(a, (m, n)), T.match_buffer(b, (m, n))
    top = T.alloc_buffer((m,), scope="shared")
    for block in T.thread_binding(T.ceildiv(m, 3), thread="blockIdx.x"):
        for y in T.thread_binding(3, thread="threadIdx.y"):
            for x in T.thread_binding(64, thread="threadIdx.x"):
                for step in range(T.ceildiv(n, 64)):
                    with T.block("top"):
                        i = T.axis.spatial(m, block * 3 + y)
                        k = T.axis.reduce(n, step * 64 + x)
                        T.where(block * 3 + y < m and step * 64 + x < n)
                        with T.init():
                            top[i] = T.float32(0.5)
                        top[i] = top[i] + A[i, k] * A[i, k]
            for step in range(T.ceildiv(n, 64)):
                for x in T.thread_binding(64, thread="threadIdx.x"):
                    with T.block("scale"):
                        i = T.axis.spatial(m, block * 3 + y)
                        j = T.axis.spatial(n, step * 64 + x)
                        T.where(block * 3 + y < m and step * 64 + x < n)
                        B[i, j] = A[i, j] * T.rsqrt(top[i])


def expect(np, rng):
    a = rng.integers(-9, 9, (7, 150)).astype(np.float32)
    return {"a": a}, {"b": a / np.sqrt((a * a).sum(1, keepdims=True) + np.float32(0.5))}
