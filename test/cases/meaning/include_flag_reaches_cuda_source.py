# what: A header from -include defines a device function, with macros from the kernel's and the decorator's flags.
import os

import tilelang
import tilelang.language as T

HEADER = os.path.join(os.path.dirname(__file__), "include", "scale.h")


@tilelang.jit(pass_configs={"tl.device_compile_flags": ["-include", HEADER]})
def make():
    @T.prim_func
    def main(B: T.Tensor((32,), T.int32)):
        T.annotate_compile_flags(["-D", "SCALE=3"])
        with T.Kernel(1, threads=32):
            B[T.get_thread_binding()] = T.call_extern(T.int32, "scaled", 2)

    return main


def expect(np, rng):
    return {}, {"B": np.arange(32, dtype=np.int32) + 106}
