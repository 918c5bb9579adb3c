# What a name holds, in kernels and in macros.
# RUN: %python %S/Inputs/each_function.py %s | FileCheck %s
import tilelang.language as T

Ints = T.Tensor((64,), T.int32)


@T.prim_func
def snapshots(A: Ints):
    with T.Kernel(1):
        first = A[0]
        count = T.ceildiv(8, 2)
        A[0] = [1, 2, 3, 4, 5][count]
        first += 1
        A[1] = first
        A[2], A[3] = A[3], A[2]
    # CHECK-LABEL: == snapshots: accepted
    # CHECK:      first: int32 = A[0]
    # CHECK-NEXT: A[0] = 5
    # CHECK-NEXT: first_1: int32 = first + 1
    # CHECK-NEXT: A[1] = first_1
    # CHECK-NEXT: value: int32 = A[3]
    # CHECK-NEXT: value_1: int32 = A[2]
    # CHECK-NEXT: A[2] = value
    # CHECK-NEXT: A[3] = value_1


@T.prim_func
def variables(A: Ints):
    with T.Kernel(1):
        total = T.alloc_var(T.float32)
        best = T.alloc_var("int32", init=A[0])
        for i in range(4):
            total += A[i]
        kept = best
        best = 7
        A[0] = kept + best
        A[1] = total
        several = [T.alloc_var(T.int32) for _ in range(1)]
        several[0] += 2
    # CHECK-LABEL: == variables: accepted
    # CHECK:      total = allocate(float32, [1], space="local")
    # CHECK-NEXT: total[0] = 0.0
    # CHECK-NEXT: best = allocate(int32, [1], space="local")
    # CHECK-NEXT: best[0] = A[0]
    # CHECK-NEXT: for i in range(4):
    # CHECK-NEXT:     total[0] = total[0] + cast(float32, A[i])
    # CHECK-NEXT: kept: int32 = best[0]
    # CHECK-NEXT: best[0] = 7
    # CHECK-NEXT: A[0] = kept + best[0]
    # CHECK-NEXT: A[1] = cast(int32, total[0])
    # CHECK-NEXT: buffer = allocate(int32, [1], space="local")
    # CHECK-NEXT: buffer[0] = 0
    # CHECK-NEXT: buffer[0] = buffer[0] + 2


@T.macro
def twice(value):
    doubled = value + value
    return doubled


@T.macro
def bump(place: T.Ref, by=1):
    place += by


def unrolled_sum(buffer, count):
    return sum(buffer[i] for i in range(count))


@T.prim_func
def macros(A: Ints):
    with T.Kernel(1):
        doubled = 3
        A[0] = twice(A[1]) + doubled
        counter = T.alloc_var(T.int32)
        bump(counter)
        bump(A[A[2]], by=2)
        A[3] = unrolled_sum(A, 2)
    # CHECK-LABEL: == macros: accepted
    # CHECK:      value: int32 = A[1]
    # CHECK-NEXT: doubled: int32 = value + value
    # CHECK-NEXT: A[0] = doubled + 3
    # CHECK-NEXT: counter = allocate(int32, [1], space="local")
    # CHECK-NEXT: counter[0] = 0
    # CHECK-NEXT: counter[0] = counter[0] + 1
    # CHECK-NEXT: index: int32 = A[2]
    # CHECK-NEXT: A[index] = A[index] + 2
    # CHECK-NEXT: A[3] = A[0] + A[1]


@T.macro
def count(place):
    T.atomic_add(place, 1)


@T.prim_func
def effects_happen_once(A: Ints):
    with T.Kernel(1):
        pair = [T.atomic_add(A[0], 1, return_prev=True)] * 2
        A[1] = pair[0] * pair[1]
        A[T.atomic_add(A[2], 1, return_prev=True)] += 1
        count(A[3])
    # CHECK-LABEL: == effects_happen_once: accepted
    # CHECK:      old: int32 = atomic_add(address(A[0]), 1, 0)
    # CHECK-NEXT: A[1] = old * old
    # CHECK-NEXT: old_1: int32 = atomic_add(address(A[2]), 1, 0)
    # CHECK-NEXT: A[old_1] = A[old_1] + 1
    # CHECK-NEXT: atomic_add(address(A[3]), 1, 0)


@T.prim_func
def name_reused_for_an_index(A: Ints):
    with T.Kernel(1):
        offset = A[0]
        for i in range(4):
            offset = offset + i
            A[i] = offset
    # CHECK-LABEL: == name_reused_for_an_index: accepted
    # CHECK-NOT:  warning
    # CHECK:      offset: int32 = A[0]
    # CHECK-NEXT: for i in range(4):
    # CHECK-NEXT:     offset_1: int32 = offset + i
    # CHECK-NEXT:     A[i] = offset_1


def is_zero(value):
    return 1 if value == 0 else 2


@T.prim_func
def compared_by_plain_python(A: Ints):
    with T.Kernel(4) as b:
        A[0] = is_zero(b)
    # CHECK-LABEL: == compared_by_plain_python: accepted
    # CHECK:      with kernel(grid=[4], threads=[128], block_vars=[bx], thread_vars=[tx]):
    # CHECK-NEXT: A[0] = if_then_else(bx == 0, 1, 2)


@T.prim_func
def compared_in_tuples(A: Ints):
    with T.Kernel(4, 4) as (x, y):
        A[0] = (x, y) == (0, 0)
    # CHECK-LABEL: == compared_in_tuples: accepted
    # CHECK: A[0] = cast(int32, bx == 0 and by == 0)


@T.prim_func
def same_value_in_a_branch(A: Ints, n: T.int32):
    with T.Kernel(1):
        me = T.get_thread_binding()
        if n > 0:
            me = T.get_thread_binding()
        A[me] = 0
    # CHECK-LABEL: == same_value_in_a_branch: accepted
    # CHECK: A[tx] = 0


@T.prim_func
def pointer_seen_again(p: T.ptr):
    A = T.make_tensor(p, (8,), T.int32)
    with T.Kernel(1):
        T.make_tensor(p, (4,), T.int32)[0] = 1
    with T.Kernel(1):
        A[7] = 2
    # CHECK-LABEL: == pointer_seen_again: accepted
    # CHECK: [7] = 2
