# what: the annotations of a software pipeline, with fewer iterations than stages in one block
# arch: sm_75 sm_80 sm_90a
from tvm.script import tir as T

STAGES = {"software_pipeline_stage": [0, 3], "software_pipeline_order": [0, 1], "software_pipeline_async_stages": [0]}


@T.prim_func
def main(A: T.Buffer((8, 256), "float16"), B: T.Buffer((2, 32), "float32")):
    staged = T.alloc_buffer((8, 256), "float16", scope="shared.dyn")
    for b in T.thread_binding(2, thread="blockIdx.x"):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            for step in T.serial(2 + b * 6, annotations=STAGES):
                for f in T.thread_binding(32, thread="threadIdx.x"):
                    for v in T.vectorized(8):
                        with T.block("fetch"):
                            i = T.axis.spatial(8, step)
                            j = T.axis.spatial(256, f * 8 + v)
                            staged[i, j] = T.if_then_else(i != 5, A[i, j], T.float16(0))
                for r in range(8):
                    with T.block("sum"):
                        o, j, i, k = T.axis.remap("SSRR", [b, t, step, r])
                        with T.init():
                            B[o, j] = T.float32(0)
                        B[o, j] += T.Cast("float32", staged[i, k * 32 + j])


def expect(np, rng):
    a = rng.integers(-9, 9, (8, 256)).astype(np.float16)
    rows = a.reshape(8, 8, 32).sum(1, dtype=np.float32)
    return {"A": a}, {"B": np.stack([rows[:2].sum(0), rows.sum(0) - rows[5]])}
