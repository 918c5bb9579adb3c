# what: T.tvm_thread_allreduce along each axis of an odd block, with a predicate, and of two values
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((3, 24), "int32"), B: T.Buffer((3, 24, 4), "int32")):
    y = T.launch_thread("threadIdx.y", 3)
    x = T.launch_thread("threadIdx.x", 24)
    out = T.decl_buffer((4,), "int32", scope="local")
    with T.attr(T.comm_reducer(lambda a, b: a + b, [T.int32(0)]), "reduce_scope", T.reinterpret("handle", T.uint64(0))):
        T.tvm_thread_allreduce(T.uint32(1), A[y, x], x < 20, out[0], x)
    with T.attr(T.comm_reducer(lambda a, b: T.min(a, b), [T.max_value("int32")]), "reduce_scope", 0):
        T.evaluate(T.tvm_thread_allreduce(T.uint32(1), A[y, x], True, out[1], y, dtype="handle"))
    best = T.meta_var(T.comm_reducer(lambda i, v, j, w: (T.Select(v > w, i, j), T.max(v, w)), [-1, T.min_value("int32")]))
    with T.attr(best, "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(2), y * 24 + x, A[y, x], T.bool(True), out[2], out[3], x, y)
    for i in range(4):
        B[y, x, i] = out[i]


def expect(np, rng):
    a = rng.permutation(72).reshape(3, 24).astype(np.int32)
    parts = np.broadcast_arrays(a[:, :20].sum(1, keepdims=True), a.min(0), a.argmax(), a.max())
    return {"A": a}, {"B": np.stack(parts, 2).astype(np.int32)}
