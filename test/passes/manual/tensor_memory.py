# A T.gemm into tensor memory and a copy out of it, after each pass that they need.
# RUN: tirc-opt %s --arch sm_100a --through await-own-barriers | FileCheck %s --check-prefix AWAIT
# AWAIT: mbarrier_init(address(done[0]), 1)
# AWAIT: copy(B, b)
# AWAIT-NEXT: sync_threads()
# AWAIT-NEXT: op="tcgen05_gemm"
# AWAIT-NEXT: address(done[0])
# AWAIT-NEXT: mbarrier_wait_parity(address(done[0]), parity[0])
# AWAIT-NEXT: parity[0] = parity[0] ^ 1

# RUN: tirc-opt %s --arch sm_100a --through place-tensor-memory | FileCheck %s --check-prefix PLACE
# PLACE: if tx < 32:
# PLACE-NEXT: tcgen05_alloc(address(tensor_memory[0]), 128)
# PLACE: c = allocate({{.*}} byte_offset=tensor_base)
# PLACE: copy(c, C)
# PLACE-NEXT: tcgen05_before_thread_sync()
# PLACE-NEXT: sync_threads()
# PLACE: tcgen05_dealloc(tensor_base, 128)

# RUN: tirc-opt %s --arch sm_100a --through expand-tensor-copies | FileCheck %s --check-prefix COPY
# COPY-COUNT-4: tcgen05_ld(uint32x32
# COPY-NOT: tcgen05_ld
# COPY: parallel([128, 128], layout=layout([128, 128], thread=[(128, 0, 1)]
# COPY-NEXT: C[i, j] = c_held[

# RUN: tirc-opt %s --arch sm_100a --through lay-out-tcgen05-operands | FileCheck %s --check-prefix LAYOUT
# LAYOUT: a = allocate({{.*}} swizzle=(3, 3, 3))
# LAYOUT-NEXT: b = allocate({{.*}} swizzle=(3, 3, 3))

# RUN: tirc-opt %s --arch sm_100a --through lower-tcgen05-gemms | FileCheck %s --check-prefix LOWER
# LOWER-COUNT-4: tcgen05_mma(tensor_base, float16, float16, 128,
# LOWER-NOT: tcgen05_mma(
# LOWER: tcgen05_commit(address(done[0]))

# RUN: not tirc-opt %s --arch sm_90a --through check-architecture 2>&1 | FileCheck %s --check-prefix HOPPER
# HOPPER: error: 'alloc_tmem' needs {{.*}}sm_100a{{.*}}, and the target is sm_90a
import tilelang.language as T

Tile = T.Tensor((128, 64), T.float16)


@T.prim_func
def in_tensor_memory(A: Tile, B: Tile, C: T.Tensor((128, 128), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((128, 64), T.float16)
        c = T.alloc_tmem((128, 128), T.float32)
        T.copy(A, a)
        T.copy(B, b)
        T.gemm(a, b, c, transpose_B=True, clear_accum=True)
        T.copy(c, C)
