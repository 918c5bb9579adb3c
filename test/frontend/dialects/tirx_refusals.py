# What stays refused of the package tvm_tirx says why, and what to write.
# RUN: %python %S/Inputs/each_function.py %s --through unify-thread-bindings | FileCheck %s
from tvm_tirx.script import tirx as T

Ints = T.Tensor((64,), T.int32)
ONE_BLOCK = T.cuda.LaunchConfig(grid=1, block=64)


@T.function
def tile_operation(A: Ints, B: Ints):
    T.device_entry(launch=ONE_BLOCK)
    T.cuda.tile.copy(B, A)
    # CHECK: [[@LINE-1]]:5: error: T.cuda.tile.copy is not supported; tirc compiles none of TVM's tile operations


@T.function
def instruction(A: Ints):
    T.device_entry(launch=ONE_BLOCK)
    T.ptx.bar.sync(0)
    # CHECK: [[@LINE-1]]:5: error: T.ptx.bar is not supported; tirc has no call for each PTX instruction


@T.function
def layout_over_lanes(A: Ints):
    T.device_entry(launch=ONE_BLOCK)
    T.alloc_local((32,), "int32", layout=T.TileLayout(T.S[32 : 1 @ T.Axis.laneid]))
    # CHECK: [[@LINE-1]]:{{.*}} error: a layout over `laneid` is not supported


@T.function
def cluster(A: Ints):
    T.device_entry(launch=T.cuda.LaunchConfig(grid=2, block=64, cluster=2))
    # CHECK: [[@LINE-1]]:{{.*}} error: a LaunchConfig's `cluster` is not supported


@T.function
def compiler_flag(A: Ints):
    T.device_entry(launch=ONE_BLOCK, backend_config={"nvrtc": ["--use_fast_math", "--fmad=false"], "ptxas": ["-v"]})
    # CHECK: [[@LINE-1]]:5: error: the flag `--fmad=false` of backend_config is not supported


@T.function
def axis_bound_later(A: Ints):
    T.launch_thread("threadIdx.x", 32)
    t = T.cuda.linear_thread_id()
    T.launch_thread("threadIdx.y", 2)
    # CHECK: [[@LINE-1]]:5: error: this kernel asks T.cuda for an index outside the loop that binds its axis
    A[t] = 0


@T.function
def part_of_an_axis(A: Ints):
    T.device_entry(launch=ONE_BLOCK)
    total = T.local_scalar("int32")
    T.gpu_thread_allreduce(lambda a, b: a + b, 0, A[0], True, total, T.cuda.lane_id())
    # CHECK: [[@LINE-1]]:5: error: an all-reduce runs over whole axes of threads
