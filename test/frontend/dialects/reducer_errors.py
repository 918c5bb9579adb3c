# Misuses of a reducer that T.reducer_init has started.
# RUN: %python %S/Inputs/each_function.py %s | FileCheck %s
import tilelang.language as T

Ints = T.Tensor((64,), T.int32)


@T.prim_func
def starts_as_another_type(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        T.reducer_init(total, T.float16(1.5))
    # CHECK-LABEL: == starts_as_another_type: refused
    # CHECK-NEXT: :[[#@LINE-2]]:{{[0-9]+}}: error: TypeError: `total` holds int32, but its starting value is float16


@T.prim_func
def starts_twice(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        T.reducer_init(total)
        T.reducer_init(total)
    # CHECK-LABEL: == starts_twice: refused
    # CHECK-NEXT: :[[#@LINE-2]]:{{[0-9]+}}: error: T.finalize_reducer must come before `total` starts again


@T.prim_func
def never_finalized(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        T.reducer_init(total)
    # CHECK-LABEL: == never_finalized: refused
    # CHECK-NEXT: :[[#@LINE-2]]:{{[0-9]+}}: error: `total` starts here, but no T.finalize_reducer follows


@T.prim_func
def stored_to(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        T.reducer_init(total)
        for i in T.Parallel(64):
            total[i] = A[i]
        T.finalize_reducer(total, A)
    # CHECK-LABEL: == stored_to: refused
    # CHECK-NEXT: :[[#@LINE-3]]:{{[0-9]+}}: error: `total` holds partial results


@T.prim_func
def read_early(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        T.reducer_init(total)
        A[0] = total[0]
        T.finalize_reducer(total, A)
    # CHECK-LABEL: == read_early: refused
    # CHECK-NEXT: :[[#@LINE-3]]:{{[0-9]+}}: error: `total` holds partial results


@T.prim_func
def finalized_outside(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        for _ in T.serial(4):
            T.reducer_init(total)
        T.finalize_reducer(total, A)
    # CHECK-LABEL: == finalized_outside: refused
    # CHECK-NEXT: :[[#@LINE-2]]:{{[0-9]+}}: error: T.finalize_reducer must stand in the block of its T.reducer_init


@T.prim_func
def finalized_repeatedly(A: Ints):
    with T.Kernel(1):
        total = T.alloc_reducer((64,), T.int32)
        T.reducer_init(total)
        for _ in T.serial(4):
            T.finalize_reducer(total, A)
    # CHECK-LABEL: == finalized_repeatedly: refused
    # CHECK-NEXT: :[[#@LINE-2]]:{{[0-9]+}}: error: T.finalize_reducer must stand in the block of its T.reducer_init
