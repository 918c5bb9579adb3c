# what: in TVMScript, an assignment that its own scope never reads changes the outer name, as in Python
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((32, 8), "float32"), B: T.Buffer((32, 5), "float32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        total = T.float32(0)
        best = A[t, 0]
        for k in range(8):
            total = total + A[t, k]
            if A[t, k] > best:
                best = A[t, k]
        B[t, 0] = total
        B[t, 1] = best
        for k, weight in zip([2, 3], [10.0, 100.0], strict=True):
            B[t, k] = weight * A[t, k]
        B[t, 4] = t in (1, 5)


def expect(np, rng):
    a = rng.integers(-9, 9, (32, 8)).astype(np.float32)
    columns = [a.sum(1), a.max(1), 10 * a[:, 2], 100 * a[:, 3], np.isin(np.arange(32), (1, 5))]
    return {"A": a}, {"B": np.stack(columns, 1).astype(np.float32)}
