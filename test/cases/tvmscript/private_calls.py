# what: an entry calls private functions that launch kernels, take pointers, and return early
# arch: sm_90a
from tvm.script import ir as I
from tvm.script import tir as T


@I.ir_module
class Module:
    @T.prim_func(private=True)
    def clamp(x: T.int32, top: T.int32) -> T.int32:
        if x > top:
            return top
        for i in range(3):
            if x == -i:
                T.ret(100 + i)
        return x

    @T.prim_func(private=True)
    def put(data: T.handle("int32"), place: T.int32, value: T.int32):
        flat = T.decl_buffer((64,), "int32", data=data)
        flat[place] = value

    @T.prim_func(private=True)
    def stage(a: T.handle, b: T.handle):
        n = T.int32()
        A, B = T.match_buffer(a, (n,), "int32"), T.match_buffer(b, (n,), "int32")
        for t in T.thread_binding(n, thread="blockIdx.x"):
            Module.put(B.data, t, Module.clamp(A[n - 1 - t], 5))

    @T.prim_func
    def main(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
        cls = Module
        between = T.alloc_buffer((64,), "int32")
        cls.stage(A, between)
        cls.stage(between, B)


def expect(np, rng):
    def clamp(x):
        return np.where(x > 5, 5, np.where((x <= 0) & (x > -3), 100 - x, x)).astype(np.int32)

    a = rng.integers(-9, 9, 64).astype(np.int32)
    return {"A": a}, {"B": clamp(clamp(a))}
