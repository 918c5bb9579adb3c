# Code of single threads and warps, and debugging.
# RUN: %python %S/Inputs/each_function.py %s | FileCheck %s
# RUN: tirc-opt %s --entry barriers --arch sm_80 | FileCheck %s --check-prefix=AMPERE
import tilelang.language as T

Floats = T.Tensor((64,), T.float32)


@T.prim_func
def warps(A: Floats):
    with T.Kernel(1, threads=64):
        for t in T.thread_binding(64, "threadIdx.x"):
            if t >= 32:
                T.thread_return()
            A[t] = T.shfl_down(A[T.get_lane_idx()], 1, width=16)
            T.sync_warp()
            A[t] = T.warp_reduce_max(A[t])
    # CHECK-LABEL: == warps: accepted
    # CHECK:      if 32 <= tx:
    # CHECK-NEXT:     thread_return()
    # CHECK-NEXT: shuffled: float32 = shuffle_down(uint32(4294967295), A[tx % 32], 1, 16)
    # CHECK-NEXT: A[tx] = shuffled
    # CHECK-NEXT: sync_warp()
    # CHECK-NEXT: partial: float32 = A[tx]
    # CHECK-NEXT: shuffled_1: float32 = shuffle_xor(uint32(4294967295), partial, 16, 32)
    # CHECK-NEXT: partial_1: float32 = max(partial, shuffled_1)
    # CHECK-NEXT: shuffled_2: float32 = shuffle_xor(uint32(4294967295), partial_1, 8, 32)
    # CHECK-NEXT: partial_2: float32 = max(partial_1, shuffled_2)
    # CHECK-NEXT: shuffled_3: float32 = shuffle_xor(uint32(4294967295), partial_2, 4, 32)
    # CHECK-NEXT: partial_3: float32 = max(partial_2, shuffled_3)
    # CHECK-NEXT: shuffled_4: float32 = shuffle_xor(uint32(4294967295), partial_3, 2, 32)
    # CHECK-NEXT: partial_4: float32 = max(partial_3, shuffled_4)
    # CHECK-NEXT: shuffled_5: float32 = shuffle_xor(uint32(4294967295), partial_4, 1, 32)
    # CHECK-NEXT: partial_5: float32 = max(partial_4, shuffled_5)
    # CHECK-NEXT: A[tx] = partial_5


# AMPERE: mbarrier_init(address(ready[1]), 1)
# AMPERE-NEXT: sync_threads()
@T.prim_func
def barriers(A: Floats):
    with T.Kernel(1, threads=64):
        ready = T.alloc_barrier([64, 1])
        T.mbarrier_arrive(ready[0])
        T.barrier_wait(ready[0], 0)
    # CHECK-LABEL: == barriers: accepted
    # CHECK:      ready = allocate(uint64, [2], space="shared", self_ordered=True, alignment=8)
    # CHECK-NEXT: if tx == 0:
    # CHECK-NEXT:     mbarrier_init(address(ready[0]), 64)
    # CHECK-NEXT:     mbarrier_init(address(ready[1]), 1)
    # CHECK-NEXT:     fence_mbarrier_init()
    # CHECK-NEXT: sync_threads()
    # CHECK-NEXT: mbarrier_arrive(address(ready[0]))
    # CHECK-NEXT: mbarrier_wait_parity(address(ready[0]), 0)


@T.prim_func
def debugging(A: Floats, n: T.int64):
    T.assume(n > 0)
    with T.Kernel(1, threads=64):
        regs = T.alloc_fragment((2,), T.float16)
        T.assume(n % 8 == 0)
        T.device_assert(A[0] > 0, "positive")
        T.print(n, msg="100%")
        T.print(regs)
    # CHECK-LABEL: == debugging: accepted
    # CHECK:      assert int64(0) < n, "int64(0) < n"
    # CHECK:      regs = allocate(float16, [2], space="fragment")
    # CHECK-NEXT: assume(n % int64(8) == int64(0))
    # CHECK-NEXT: assert 0.0 < A[0], "positive"
    # CHECK-NEXT: printf("100%%: block (%d) thread %d: %lld\n", bx, tx, n)
    # CHECK-NEXT: printed = allocate(float16, [2], space="shared")
    # CHECK-NEXT: copy(regs, printed)
    # CHECK-NEXT: if tx == 0:
    # CHECK-NEXT:     for i0 in range(2):
    # CHECK-NEXT:         printf("block (%d): regs[%d] = %.9g\n", bx, i0, cast(float32, printed[i0]))


@T.prim_func
def printed_types(Pairs: T.Tensor((2,), T.int32x2), Scales: T.Tensor((2,), T.float8_e8m0fnu)):
    with T.Kernel(1):
        T.print(Pairs)
        T.print(Scales[0])
    # CHECK-LABEL: == printed_types: accepted
    # CHECK: printf("block (%d): Pairs[%d] = (%d, %d)\n"
    # CHECK: printf("block (%d) thread %d: %.9g\n"
