# Each limit accepts a program that just keeps to it. All that it breaks are reported in one run.
# RUN: tirc check %s --entry main --arch sm_80 --limit max_shared_memory_per_block=1152 \
# RUN:   --limit max_local_memory_per_block=48 --limit max_threads_per_block=64 --limit max_thread_x=8 \
# RUN:   --limit max_thread_y=4 --limit max_thread_z=2 --limit max_vthread=3 --limit max_vector_bytes=16 \
# RUN:   --limit max_kernels=2 --limit max_grid_x=5 --limit max_grid_y=6 --limit max_grid_z=7
# RUN: not tirc check %s --entry main --arch sm_80 --limit max_shared_memory_per_block=1151 \
# RUN:   --limit max_local_memory_per_block=47 --limit max_threads_per_block=63 --limit max_thread_x=7 \
# RUN:   --limit max_thread_y=3 --limit max_thread_z=1 --limit max_vthread=2 --limit max_vector_bytes=15 \
# RUN:   --limit max_kernels=1 --limit max_grid_x=4 --limit max_grid_y=5 --limit max_grid_z=6 2>&1 | FileCheck %s
# RUN: not tirc check %s --entry main --limit max_thread_w=1 2>&1 | FileCheck %s --check-prefix KEY
# RUN: not tirc %s --entry main --limit max_registers_per_thread=2 -o %t.cubin --arch sm_80 2>&1 \
# RUN:   | FileCheck %s --check-prefix THREAD
# RUN: not tirc %s --entry main --limit max_registers_per_block=64 -o %t.cubin --arch sm_80 2>&1 \
# RUN:   | FileCheck %s --check-prefix BLOCK
# RUN: not tirc check %s --entry vector_type --limit max_vector_bytes=16 2>&1 | FileCheck %s --check-prefix VECTOR
# RUN: not tirc-opt %s --entry over_defaults --arch sm_86 --through check-shared-memory 2>&1 \
# RUN:   | FileCheck %s --check-prefix DEFAULT
# RUN: not tirc-opt %s --entry cluster --through check-launch --limit max_blocks_per_cluster=2 2>&1 \
# RUN:   | FileCheck %s --check-prefix CLUSTER
# RUN: tirc check %s --entry cluster --arch sm_90a
# RUN: tirc check %s --entry share_registers -D raised=240 --arch sm_90a
# RUN: not tirc check %s --entry share_registers -D raised=248 --arch sm_90a 2>&1 | FileCheck %s --check-prefix POOL
# RUN: tirc run %s --entry sized --device sim --arch sm_86 --in n=1024 --in words=25344
# RUN: not tirc run %s --entry sized --device sim --arch sm_86 --in n=1025 --in words=1 2>&1 \
# RUN:   | FileCheck %s --check-prefix THREADS
# RUN: not tirc run %s --entry sized --device sim --arch sm_86 --in n=1 --in words=25400 2>&1 \
# RUN:   | FileCheck %s --check-prefix SHARED
import tilelang.language as L
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((4096,), "float32")):
    # CHECK-DAG: [[@LINE-1]]:1: error: the function has 2 kernels, and max_kernels is 1 on sm_80
    with T.launch_thread("blockIdx.x", 5):
        # CHECK-DAG: [[@LINE-1]]:{{.*}} error: the grid has 5 blocks along x, and max_grid_x is 4
        # CHECK-DAG: error: the grid has 6 blocks along y, and max_grid_y is 5
        # CHECK-DAG: error: the grid has 7 blocks along z, and max_grid_z is 6
        # CHECK-DAG: error: a block has 64 threads, and max_threads_per_block is 63
        # CHECK-DAG: error: a block has 8 threads along x, and max_thread_x is 7
        # CHECK-DAG: error: a block has 4 threads along y, and max_thread_y is 3
        # CHECK-DAG: error: a block has 2 threads along z, and max_thread_z is 1
        # CHECK-DAG: error: the kernel needs 1152 bytes of shared memory, and max_shared_memory_per_block is 1151
        # CHECK-DAG: error: each thread needs 48 bytes of local memory, and max_local_memory_per_block is 47
        T.launch_thread("blockIdx.y", 6)
        T.launch_thread("blockIdx.z", 7)
        x = T.launch_thread("threadIdx.x", 8)
        T.launch_thread("threadIdx.y", 4)
        T.launch_thread("threadIdx.z", 2)
        used = T.decl_buffer((256,), scope="shared")
        # CHECK-DAG: [[@LINE-1]]:{{.*}} note: 'used' takes 1024 bytes
        unused = T.decl_buffer((32,), scope="shared.dyn")
        # CHECK-DAG: [[@LINE-1]]:{{.*}} note: 'unused' takes 128 bytes
        own = T.decl_buffer((12,), scope="local")
        used[x] = A[x]
        for v in T.thread_binding(3, thread="vthread.x"):
            # CHECK-DAG: [[@LINE-1]]:{{.*}} error: there are 3 virtual threads, and max_vthread is 2
            for i in T.vectorized(4):
                # CHECK-DAG: [[@LINE-1]]:{{.*}} error: a vector has 16 bytes, and max_vector_bytes is 15
                own[v * 4 + i] = used[i]
        A[x] = own[x]
    with T.launch_thread("blockIdx.x", 1):
        A[0] = 0.0


# KEY: max_thread_w
# THREAD: error: each thread needs {{[0-9]+}} registers, and max_registers_per_thread is 2 on sm_80
# BLOCK: error: each block needs {{[0-9]+}} registers, and max_registers_per_block is 64 on sm_80


@T.prim_func
def vector_type():
    T.launch_thread("threadIdx.x", 1)
    T.decl_buffer((2,), "float32x8", scope="local")
    # VECTOR: [[@LINE-1]]:{{.*}} error: a vector has 32 bytes, and max_vector_bytes is 16


@T.prim_func
def over_defaults():
    T.launch_thread("blockIdx.y", 65536)
    T.launch_thread("threadIdx.z", 65)
    T.decl_buffer((100, 1024), "uint8", scope="shared")
    # DEFAULT: max_thread_z is 64 on sm_86
    # DEFAULT: max_grid_y is 65535 on sm_86
    # DEFAULT: needs 102400 bytes of shared memory, and max_shared_memory_per_block is 101376 on sm_86


@L.prim_func
def cluster(A: L.Tensor((16,), L.int32)):
    with L.ClusterKernel(16, cluster_dims=4, threads=32) as b:
        A[b] = 0
    # CLUSTER: error: a cluster has 4 blocks, and max_blocks_per_cluster is 2 on sm_90a


def share_registers(raised):
    @L.prim_func
    def kernel():
        with L.Kernel(1, threads=384):
            if L.get_thread_binding() < 128:
                L.dec_max_nreg(24)
            else:
                L.inc_max_nreg(raised)

    # POOL: error: the warpgroups ask for 66560 registers, but a block of 384 threads starts with at most 64512
    return kernel


@T.prim_func
def sized(A: T.Buffer((1,), "int32"), n: T.int32, words: T.int32):
    t = T.launch_thread("threadIdx.x", n)
    S = T.decl_buffer((words,), "int32", scope="shared.dyn")
    if t == 0:
        S[words - 1] = n
    T.tvm_storage_sync("shared")
    A[0] = S[words - 1]
    # THREADS: the extent of threadIdx.x, n, must be at most 1024
    # SHARED: 101600
