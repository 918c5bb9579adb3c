# Branches, loops and lazy operands.
# RUN: %python %S/Inputs/each_function.py %s --through fuse-parallel-loops | FileCheck %s
import tilelang.language as T

Ints = T.Tensor((64,), T.int32)
Square = T.Tensor((8, 8), T.int32)


@T.prim_func
def branches(A: Ints, n: T.int32):
    with T.Kernel(1):
        if A.shape[0] < 8:
            never_evaluated()
        elif 0 < n < 64 and not A[n]:
            A[0] = 1 if n > 3 else A[1]
        else:
            assert n != 5, "not five"
        with T.If(n == 2):
            with T.Then():
                A[2] = 2
            with T.Else():
                A[3] = 3
    # CHECK-LABEL: == branches: accepted
    # CHECK:      if 0 < n and n < 64 and not A[n] != 0:
    # CHECK-NEXT:     A[0] = if_then_else(3 < n, 1, A[1])
    # CHECK-NEXT: else:
    # CHECK-NEXT:     assert n != 5, "not five"
    # CHECK-NEXT: if n == 2:
    # CHECK-NEXT:     A[2] = 2
    # CHECK-NEXT: else:
    # CHECK-NEXT:     A[3] = 3


@T.prim_func
def loops(A: Ints, n: T.int32):
    with T.Kernel(1):
        for i in range(10, 0, -3):
            A[i] = 0
        for j in T.unroll(A[0], n):
            if j == 3:
                continue
            A[j] = 1
        for k in T.serial(0, 8, n):
            break
        for p, q in T.grid(2, 3):
            A[p] = q
        for s in T.Pipelined(2, 6, num_stages=3):
            A[s] = 2
        for far in range(0, 2**31 - 1, 2**20):
            A[0] = far
    # CHECK-LABEL: == loops: accepted
    # CHECK:      for i_trip in range(4):
    # CHECK-NEXT:     i: int32 = 10 + i_trip * -3
    # CHECK-NEXT:     A[i] = 0
    # CHECK-NEXT: j_start: int32 = A[0]
    # CHECK-NEXT: for j_trip in range(n - A[0], kind="unrolled"):
    # CHECK-NEXT:     j: int32 = j_start + j_trip
    # CHECK-NEXT:     if j == 3:
    # CHECK-NEXT:         loop_continue()
    # CHECK-NEXT:     A[j] = 1
    # CHECK-NEXT: for k_trip in range(if_then_else(0 < n, (8 + (n - 1)) // n, (-8 + (0 - n - 1)) // (0 - n))):
    # CHECK-NEXT:     k: int32 = k_trip * n
    # CHECK-NEXT:     loop_break()
    # CHECK-NEXT: for p in range(2):
    # CHECK-NEXT:     for q in range(3):
    # CHECK-NEXT:         A[p] = q
    # CHECK-NEXT: for s_trip in range(4, stages=3):
    # CHECK-NEXT:     s: int32 = 2 + s_trip
    # CHECK-NEXT:     A[s] = 2
    # CHECK-NEXT: for far_trip in range(2048):
    # CHECK-NEXT:     far: int32 = far_trip * 1048576
    # CHECK-NEXT:     A[0] = far


@T.prim_func
def parallel_loops(A: Square):
    with T.Kernel(1):
        for i in T.Parallel(8):
            row = 7 - i
            for j in T.Parallel(8):
                A[row, j] = 0
        for p in T.Parallel(8):
            A[p, 0] = 1
            for q in T.Parallel(7):
                A[p, q + 1] = 2
        for r in T.Parallel(8):
            if r == 1:
                continue
            A[r, r] = 3
    # CHECK-LABEL: == parallel_loops: accepted
    # CHECK:      for i, j in parallel([8, 8]):
    # CHECK-NEXT:     row: int32 = 7 - i
    # CHECK-NEXT:     A[row, j] = 0
    # CHECK-NEXT: for p in parallel([8]):
    # CHECK-NEXT:     A[p, 0] = 1
    # CHECK-NEXT:     for q in range(7):
    # CHECK-NEXT:         A[p, q + 1] = 2
    # CHECK-NEXT: for r in parallel([8]):
    # CHECK-NEXT:     for once in range(1):
    # CHECK-NEXT:         if r == 1:
    # CHECK-NEXT:             loop_continue()
    # CHECK-NEXT:         A[r, r] = 3


@T.prim_func
def lazy_effects(A: Ints, n: T.int32):
    with T.Kernel(1):
        if n > 0 and T.atomic_add(A[0], 1, return_prev=True) == 0:
            A[1] = 1
        A[2] = T.if_then_else(n > 1, T.atomic_max(A[3], n, return_prev=True), -1)
        while T.atomic_load(A[4], "acquire") == 0:
            A[5] = 1
    # CHECK-LABEL: == lazy_effects: accepted
    # CHECK:      chosen = allocate(bool, [1], space="local")
    # CHECK-NEXT: if 0 < n:
    # CHECK-NEXT:     old: int32 = atomic_add(address(A[0]), 1, 0)
    # CHECK-NEXT:     chosen[0] = old == 0
    # CHECK-NEXT: else:
    # CHECK-NEXT:     chosen[0] = False
    # CHECK-NEXT: if chosen[0]:
    # CHECK-NEXT:     A[1] = 1
    # CHECK-NEXT: chosen_1 = allocate(int32, [1], space="local")
    # CHECK-NEXT: if 1 < n:
    # CHECK-NEXT:     old_1: int32 = atomic_max(address(A[3]), n, 0)
    # CHECK-NEXT:     chosen_1[0] = old_1
    # CHECK-NEXT: else:
    # CHECK-NEXT:     chosen_1[0] = -1
    # CHECK-NEXT: A[2] = chosen_1[0]
    # CHECK-NEXT: while True:
    # CHECK-NEXT:     loaded: int32 = atomic_load(int32, address(A[4]), 1)
    # CHECK-NEXT:     if not loaded == 0:
    # CHECK-NEXT:         loop_break()
    # CHECK-NEXT:     A[5] = 1


@T.prim_func
def several_kernels(A: Ints, n: T.int32):
    scratch = T.alloc_global((n * 2,), T.int32)
    with T.Kernel(n, threads=(32, 2)) as (b,):
        scratch[b] = T.get_thread_binding(1) + T.get_warp_idx()
    if n > 4:
        for step in range(2):
            with T.Kernel(2, 3) as (x, y):
                A[x] = scratch[y] + step
    # CHECK-LABEL: == several_kernels: accepted
    # CHECK:      scratch = allocate(int32, [n * 2])
    # CHECK-NEXT: with kernel(grid=[n], threads=[32, 2], block_vars=[bx], thread_vars=[tx, ty]):
    # CHECK-NEXT: scratch[bx] = ty + (ty * 32 + tx) // 32
    # CHECK-NEXT: if 4 < n:
    # CHECK-NEXT: for step in range(2):
    # CHECK-NEXT:     with kernel(grid=[2, 3], threads=[128], block_vars=[bx_1, by], thread_vars=[tx_1]):
    # CHECK-NEXT:         A[bx_1] = scratch[by] + step
