# what: threads that all read an element of a tensor, and later all store its next value, read the old one
from tvm.script import tir as T


@T.prim_func
def main(V: T.Buffer((2, 64), "int32"), S: T.Buffer((2,), "int32")):
    for y in T.thread_binding(2, thread="threadIdx.y"):
        for x in T.thread_binding(64, thread="threadIdx.x"):
            old = T.decl_buffer((1,), "int32", scope="local")
            old[0] = S[y]
            V[y, x] += old[0]
            S[y] = old[0] * 3


def expect(np, rng):
    v, s = rng.integers(-9, 9, (2, 64)).astype(np.int32), np.array([5, 7], np.int32)
    return {"V": v, "S": s}, {"V": v + s[:, None], "S": s * 3}
