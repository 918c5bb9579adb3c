# what: loops with starts, steps, break and continue, and the explicit forms of `while` and `if`
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(B: T.Buffer((8, 6), "int32")):
    for t in T.thread_binding(2, 10, thread="threadIdx.x"):
        sums = T.alloc_local((6,), "int32")
        for i in T.unroll(6):
            sums[i] = 0
        for i in T.serial(t, 20, step=3):
            sums[0] += i
        for i, j in T.grid((2, 3), t):
            sums[1] += i * j
        for i in range(100):
            if i % 2 == 0:
                continue
            if i > t:
                break
            sums[2] += i
        for i in T.parallel(t):
            sums[3] += 1
        with T.While(sums[4] < t):
            sums[4] += 4
        with T.If(t > 5):
            with T.Then():
                sums[5] = 1
            with T.Else():
                sums[5] = 2
        for i in T.serial(6, unroll=True):
            B[t - 2, i] = sums[i]


def expect(np, rng):
    def row(t):
        return [sum(range(t, 20, 3)), 9 * sum(range(t)), sum(range(1, t + 1, 2)), t, -(-t // 4) * 4, 1 if t > 5 else 2]

    return {}, {"B": np.int32([row(t) for t in range(2, 10)])}
