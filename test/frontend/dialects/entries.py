# Choosing an entry, and where its compile-time values come from.
import functools

import tilelang
import tilelang.language as T
import torch
import triton
from tilelang.autotuner import *

WIDTH = 48


@triton.jit
def foreign_kernel():
    pass


# RUN: tirc list %s | FileCheck %s --check-prefix=LIST
# LIST-NOT: foreign_kernel
# LIST: chained{{.*}}rows{{.*}}cols{{.*}}tile
# LIST-NEXT: eager{{.*}}tile{{.*}}M{{.*}}N
# LIST-NEXT: tuned{{[ :]*}}size{{$}}

# RUN: not tirc-opt %s 2>&1 | FileCheck %s --check-prefix=SEVERAL
# SEVERAL: has several entries: choose one of chained, eager, tuned, picks_one, configured, device,
# RUN: not tirc-opt %s --entry missing 2>&1 | FileCheck %s --check-prefix=MISSING
# MISSING: has no `missing`; its entries are: chained,


# Each level takes the names that it declares; a binding is Python in the file's scope.
# RUN: tirc-opt %s --entry chained -D rows=2 -D 'cols=WIDTH * 2' -D tile=8 -D dtype=torch.int8 | FileCheck %s --check-prefix=CHAINED
# CHAINED: def chained(
# CHAINED-NEXT: A: tensor(int8, [2, 96]),
# CHAINED: grid=[12]
# RUN: not tirc-opt %s --entry chained -D Rows=2 2>&1 | FileCheck %s --check-prefix=UNBOUND
# UNBOUND: error: `rows`, `cols`, `tile` have no value: pass -D rows=... -D cols=... -D tile=...
# UNBOUND: `Rows` was given and not used; did you mean `rows`?
# RUN: not tirc-opt %s --entry chained -D rows=2 -D cols=8 -D tile=8 -D dtpe=1 2>&1 | FileCheck %s --check-prefix=UNUSED
# UNUSED: error: -D dtpe is not used: {{.*}} did you mean `dtype`?
# RUN: not tirc-opt %s --entry chained -D 'rows=2 +' -D cols=8 -D tile=8 2>&1 | FileCheck %s --check-prefix=MALFORMED
# MALFORMED: <-D rows>:1:{{[0-9]+}}: error:
# RUN: tirc-opt %s --entry chained -D 'rows=T.dynamic("n")' -D 'cols=T.dynamic("n")' -D tile=8 | FileCheck %s --check-prefix=SQUARE
# SQUARE: A: tensor(float16, [n, n]),
# SQUARE-NEXT: n: scalar(int32, role="size"),
# SQUARE-NEXT: ):
@functools.lru_cache
def chained(rows, cols, dtype="float16"):
    @tilelang.jit(out_idx=[-1])
    def inner(tile):
        @T.prim_func
        def main(A: T.Tensor[(rows, cols), dtype]):
            with T.Kernel(T.ceildiv(cols, tile)) as b:
                A[0, b] = 1

        return main

    return inner


# The signature's order, then the returned tensors, then the sizes as they first appear.
# RUN: tirc-opt %s --entry eager -D 'M=T.dynamic("m")' -D N=4 -D tile=2 | FileCheck %s --check-prefix=EAGER
# EAGER: def eager(
# EAGER-NEXT: X: tensor(float16, [m, 4], strides=[pitch, 1]),
# EAGER-NEXT: scale: scalar(float32),
# EAGER-NEXT: Bias: tensor(float32, [4]),
# EAGER-NEXT: Y: tensor(float32, [m * 2], role="returned"),
# EAGER-NEXT: Count: tensor(int32, [1], role="returned"),
# EAGER-NEXT: m: scalar(int32, role="size"),
# EAGER-NEXT: pitch: scalar(int64, role="size"),
# RUN: tirc-opt %s --entry eager -D M=1 -D N=4 -D tile=2 -D Bias=None | FileCheck %s --check-prefix=OPTIONAL
# OPTIONAL: scale: scalar(float32),
# OPTIONAL-NEXT: Y: tensor
# RUN: not tirc-opt %s --entry eager -D M=1 -D N=4 -D tile=2 -D scale=2 2>&1 | FileCheck %s --check-prefix=RUN_TIME
# RUN_TIME: error: `scale` is an argument of the compiled function
@tilelang.jit
def eager(X, scale: T.float32, Bias, tile: int):
    M, N = T.const("M, N")
    if Bias is not None:
        Bias: T.Tensor((N,))
    X: T.StridedTensor((M, N), (T.dynamic("pitch", "int64"), 1), T.float16)
    length = M * tile
    Y = T.empty(length)
    Count = T.empty((1,), T.int32)
    with T.Kernel(M) as row:
        Y[row] = X[row, 0] * scale
    return Count, Y


# A binding, then the default, then the first configuration.
# RUN: tirc-opt %s --entry tuned -D size=256 --remarks 2>&1 | FileCheck %s --check-prefix=TUNED
# TUNED-DAG: remark: using the first autotuning configuration: tile=64, threads=32
# TUNED-DAG: grid=[4, 1], threads=[32]
# RUN: tirc-opt %s --entry tuned -D size=256 -D tile=16 -D depth=3 | FileCheck %s --check-prefix=OVERRIDDEN
# OVERRIDDEN: grid=[16, 3], threads=[32]
@autotune(configs=[dict(tile=tile, threads=32, depth=2) for tile in (64, 128)], warmup=3)
@tilelang.jit
def tuned(size, tile, threads=None, depth=1):
    with T.Kernel(size // tile, depth, threads=threads):
        pass


# Only the kernel that is returned has to compile.
# RUN: tirc-opt %s --entry picks_one | FileCheck %s --check-prefix=PICKED
# PICKED: grid=[7]
# RUN: not tirc-opt %s --entry picks_one -D fancy=True 2>&1 | FileCheck %s --check-prefix=FANCY
# FANCY: error: T.tma_load_2sm is not supported
def picks_one(fancy=False):
    @T.prim_func
    def refused():
        with T.Kernel(1):
            T.tma_load_2sm()

    @T.prim_func
    def plain():
        with T.Kernel(7):
            pass

    return refused if fancy else plain


# RUN: tirc-opt %s --entry configured | FileCheck %s --check-prefix=CONFIGURED
# CONFIGURED: @host(fast_math=True, guard_bounds=False)
# CONFIGURED: [[START:start_[0-9]+]]: int64 = cast(int64, bx) * int64(1073741824)
# CONFIGURED: A{{\[}}[[START]]] = 1
@tilelang.jit(
    pass_configs={
        tilelang.PassConfigKey.TL_DISABLE_SAFE_MEMORY_ACCESS.value: True,
        tilelang.PassConfigKey.TL_DISABLE_TMA_LOWER: True,
        "tl.config_index_bitwidth": 64,
    },
    compile_flags=["-O3 --use_fast_math"],
)
def configured(A):
    A: T.Tensor((2**33,), T.int32)
    with T.Kernel(8) as b:
        start = b * 2**30
        A[start] = 1


# RUN: tirc-opt %s --entry device --arch sm_86 --limit num_sms=5 | FileCheck %s --check-prefix=DEVICE
# DEVICE: grid=[5, 8, 6]
@tilelang.jit
def device():
    assert torch.cuda.is_available() and torch.version.hip is None
    with T.Kernel(torch.cuda.get_device_properties(0).multi_processor_count, *torch.cuda.get_device_capability()):
        pass


# The program may make the call itself.
# RUN: tirc-opt %s --entry compiled | FileCheck %s --check-prefix=COMPILED
# COMPILED: def compiled(
# COMPILED-NEXT: X: tensor(float16, [3, 5],
compiled = eager.compile(M=3, N=5, tile=1)
print(compiled(torch.randn(3, 5)))


from foreign_package import is_large

SCALE = 2 if is_large() else 1


# A global that only the main program sets, or that is unknown, can be bound.
# RUN: tirc-opt %s --entry reads_a_global -D script_blocks=9 -D 'is_large=lambda: True' \
# RUN:   | FileCheck %s --check-prefix=GLOBAL
# GLOBAL: grid=[18]
def reads_a_global():
    @T.prim_func
    def kernel():
        with T.Kernel(script_blocks * SCALE):
            pass

    return kernel


if __name__ == "__main__":
    script_blocks = 3


# RUN: tirc-opt %s --entry misspelt 2>&1 | FileCheck %s --check-prefix=MISSPELT
# MISSPELT: :[[#@LINE+1]]:12: warning: `tiles` is not used: `eager` has no such parameter or T.const; did you mean `tile`?
misspelt = eager.compile(M=3, N=5, tile=1, tiles=2)

# RUN: not tirc-opt %s --entry too_many 2>&1 | FileCheck %s --check-prefix=TOO_MANY
# TOO_MANY: :[[#@LINE+1]]:12: error: `eager` takes at most 4 positional arguments, not 5
too_many = eager.compile(T.float32, 1.0, None, 1, 2, M=3, N=5)
