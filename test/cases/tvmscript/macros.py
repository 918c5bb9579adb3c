# what: macros take buffers and expressions, hold blocks, and see their caller's names if not hygienic
# args: --entry make -D dtype="'int32'"
# arch: sm_90a
from tvm.script import tir as T

offset = 1000


@T.macro
def add_offset(target, index, *values):
    for _ in range(2):
        with T.block("add"):
            target[index] += values[0] * values[1] + offset


@T.macro(hygienic=False)
def add_callers_offset(amount=1):
    B[t] += offset * amount


def make(dtype):
    @T.prim_func
    def main(B: T.Buffer((32,), dtype)):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            offset = t + 1
            add_offset(B, t, t, 2)
            add_callers_offset(amount=10)

    return main




def expect(np, rng):
    t = np.arange(32, dtype=np.int32)
    return {"B": t}, {"B": t + 2 * (2 * t + 1000) + 10 * (t + 1)}
