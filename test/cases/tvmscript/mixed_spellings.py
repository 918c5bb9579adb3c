# what: one function may use the spellings of all three generations
# arch: sm_90a
import tvm
from tvm.script import tir as T


@tvm.script.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(a: T.handle, B: T.Tensor(("n",), "int32")):
        T.func_attr({"tirx.noalias": True, "tir.noalias": T.bool(True)})
        n = T.int32()
        A = T.match_buffer(a, [n, 4], dtype="int32")
        doubled = T.sblock_alloc_buffer((n, 4), "int32", scope="local")
        for b in T.thread_binding((n + 31) // 32, thread="blockIdx.x"):
            for t in T.thread_binding(32, thread="threadIdx.x"):
                for k in T.unroll(4):
                    with T.block("double"):
                        i = T.axis.S(n, b * 32 + t)
                        j = T.axis.spatial(4, k)
                        T.where(b * 32 + t < n)
                        T.sblock_attr({"anything": 1})
                        doubled[i, j] = A[i, j] * 2
                for k in T.serial(0, 4):
                    with T.sblock("sum"):
                        T.where(b * 32 + t < n)
                        i = T.axis.spatial(n, b * 32 + t)
                        j = T.axis.R((0, 4), k)
                        T.reads([doubled[i, j]])
                        T.writes([B[i]])
                        with T.init():
                            B[i] = 1
                        B[i] += doubled[i, j]


def expect(np, rng):
    a = rng.integers(-9, 9, (45, 4)).astype(np.int32)
    return {"a": a}, {"B": (2 * a.sum(1) + 1).astype(np.int32)}
