# what: a module beside Relax code, whose helpers ask the target, use tvm.tir's nodes and keep a variable in an object
# arch: sm_90a
import tvm
from tvm import tirx
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

THREADS = tvm.target.Target("cuda").attrs["thread_warp_size"]


def squared(value):
    x = tirx.Var("x", "int32")
    return tirx.Let(x, value, x * x)


@T.meta_class
class Counter:
    def __init__(self):
        self.count = T.local_scalar("int32")

    @T.inline
    def add(self, amount):
        self.count = self.count + amount


@I.ir_module
class Module:
    @T.prim_func
    def squares(B: T.Buffer((THREADS,), "int32")):
        T.device_entry()
        t = T.thread_id([THREADS])
        counter = Counter()
        counter.count = 0
        for i in range(t):
            counter.add(squared(i + 1))
        counter.count += 1
        B[t] = counter.count

    @R.function
    def main():
        return R.call_tir(Module.squares, (), out_ty=R.Tensor((32,), "int32"))


library = tvm.compile(Module, target="cuda")


def expect(np, rng):
    return {}, {"B": (np.arange(32) ** 2).cumsum().astype(np.int32) + 1}
