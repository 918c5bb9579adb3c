# what: a block without T.init gathers one thread's part, and T.tvm_thread_allreduce combines the parts
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((512,), "int32"), B: T.Buffer((1,), "int32")):
    part = T.alloc_buffer((1,), "int32", scope="local")
    total = T.alloc_buffer((1,), "int32", scope="local")
    for t in T.thread_binding(128, thread="threadIdx.x"):
        part[0] = 0
        for step in T.serial(4, annotations={"pragma_auto_unroll_max_step": 16}):
            with T.block("gather"):
                k = T.axis.reduce(512, step * 128 + t)
                part[0] += A[k]
        with T.block("combine"):
            k = T.axis.reduce(128, t)
            T.attr(T.comm_reducer(lambda x, y: x + y, [0]), "reduce_scope", 0)
            T.tvm_thread_allreduce(T.uint32(1), part[0], True, total[0], t)
        if t == 0:
            B[0] = total[0]


def expect(np, rng):
    a = rng.integers(1, 9, 512).astype(np.int32)
    return {"A": a}, {"B": a.sum(keepdims=True, dtype=np.int32)}
