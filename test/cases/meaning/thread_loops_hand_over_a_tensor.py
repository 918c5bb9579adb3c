# what: A loop over threads sees what the one before it stored to a tensor, and an update outside them happens once.
from tvm.script import tir as T


@T.prim_func
def rotate(A: T.Buffer((5, 64), "int32"), Sum: T.Buffer((1,), "int32"), B: T.Buffer((64,), "int32"), Count: T.Buffer((2,), "int32")):
    for b in T.thread_binding(1, thread="blockIdx.x"):
        for step in range(4):
            for t in T.thread_binding(64, thread="threadIdx.x"):
                A[step + 1, t] = A[step, (t + 33) % 64]
        for t in T.thread_binding(64, thread="threadIdx.x"):
            with T.block("sum"):
                k = T.axis.reduce(64, t)
                with T.init():
                    Sum[0] = 0
                Sum[0] += A[4, k]
        old = Count[0]
        Count[0] = old + 1
        T.cuda.atomic_add(T.address_of(Count[1]), 1)
        for t in T.thread_binding(64, thread="threadIdx.x"):
            B[t] = A[4, t] + Sum[0]


def expect(np, rng):
    a = np.zeros((5, 64), np.int32)
    a[0] = np.arange(64)
    outputs = {"B": np.roll(a[0], -4 * 33) + a[0].sum(dtype=np.int32), "Count": np.array([8, 8], np.int32)}
    return {"A": a, "Count": np.array([7, 7], np.int32)}, outputs
