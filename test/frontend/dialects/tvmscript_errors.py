# What TVMScript's frontend and its passes refuse, and where they point.
# RUN: %python %S/Inputs/each_function.py %s --through lower-all-reduce | FileCheck %s
import tilelang.language
from tvm.script import tir as T

Ints = T.Buffer((64,), "int32")


@T.prim_func
def carried_or_not(A: Ints):
    t = T.launch_thread("threadIdx.x", 64)
    s = A[t]
    for i in range(4):
        s = s + 1
        A[t] = s
    # CHECK-LABEL: == carried_or_not: refused
    # CHECK-NEXT: [[@LINE-3]]:13: error: an inner scope assigns to `s`, which in TVMScript makes a new name
    # CHECK-NEXT: [[@LINE-4]]:9: note: it is assigned here


@T.prim_func
def two_extents(A: Ints):
    for b in T.thread_binding(1, thread="blockIdx.x"):
        for t in T.thread_binding(64, thread="threadIdx.x"):
            A[t] = 0
        for t in T.thread_binding(32, thread="threadIdx.x"):
            A[t] = 1
        for t in T.thread_binding(16, thread="threadIdx.x"):
            A[t] = 2
    # CHECK-LABEL: == two_extents: refused
    # CHECK-NEXT: [[@LINE-5]]:9: error: threadIdx.x is bound with the extent 32 here, and with 64 earlier
    # CHECK-NEXT: [[@LINE-8]]:9: note: it is first bound here
    # CHECK-NEXT: [[@LINE-5]]:9: error: threadIdx.x is bound with the extent 16 here


@T.prim_func
def loaded_extent(A: Ints):
    for b in T.thread_binding(A[0], thread="blockIdx.x"):
        A[b] = 0
    # CHECK-LABEL: == loaded_extent: refused
    # CHECK-NEXT: [[@LINE-3]]:5: error: the extent 'A[0]' of blockIdx.x must be known before the kernel starts


@T.prim_func
def misspelt_axis(A: Ints):
    T.launch_thread("threadidx.x", 64)
    # CHECK-LABEL: == misspelt_axis: refused
    # CHECK-NEXT: [[@LINE-2]]:5: error: "threadidx.x" is not a thread axis; did you mean `threadIdx.x`?


@T.prim_func
def host_load(A: Ints):
    window = T.decl_buffer((8,), "int32", data=A.data, elem_offset=8)
    if window[0] > 0:
        with T.launch_thread("blockIdx.x", 1):
            A[0] = 0
    # CHECK-LABEL: == host_load: refused
    # CHECK-NEXT: [[@LINE-4]]:5: error: 'window' is accessed outside a GPU kernel
    # CHECK-NEXT: [[@LINE-6]]:14: note: 'window' is a view of 'A'
    # CHECK-NEXT: note: 'A' is a parameter
    # CHECK-NEXT: did you forget a thread binding? {{.*}} --auto-bind


@T.prim_func
def shared_between_kernels(A: Ints):
    S = T.alloc_buffer((64,), "int32", scope="shared")
    for t in T.thread_binding(64, thread="threadIdx.x"):
        S[t] = A[t]
    for t in T.thread_binding(64, thread="threadIdx.x"):
        A[t] = S[t]
    # CHECK-LABEL: == shared_between_kernels: refused
    # CHECK-NEXT: [[@LINE-6]]:9: error: 'S' can only be allocated inside a GPU kernel
    # CHECK-NEXT: [[@LINE-6]]:5: note: this kernel uses it
    # CHECK-NEXT: [[@LINE-5]]:5: note: this kernel uses it


@T.prim_func
def reduced_over_blocks(A: Ints, B: Ints):
    for b in T.thread_binding(64, thread="blockIdx.x"):
        with T.block("sum"):
            k = T.axis.reduce(64, b)
            B[0] = B[0] + A[k]
    # CHECK-LABEL: == reduced_over_blocks: refused
    # CHECK-NEXT: [[@LINE-4]]:14: error: {{.*}} a reduction axis cannot be bound to blockIdx


@T.prim_func
def summed_over_blocks(A: Ints, B: Ints):
    for b in T.thread_binding(64, thread="blockIdx.x"):
        B[0] = B[0] + A[b]
    # CHECK-LABEL: == summed_over_blocks: refused
    # CHECK-NEXT: [[@LINE-2]]:9: error: every block of threads updates this element of 'B'; use an atomic


@T.prim_func
def handed_between_blocks(A: Ints, B: Ints):
    for t in T.thread_binding(1, thread="threadIdx.x"):
        for b in T.thread_binding(64, thread="blockIdx.x"):
            A[b] = b
        for b in T.thread_binding(64, thread="blockIdx.x"):
            B[b] = A[b]
            B[b] += A[63 - b]
    # CHECK-LABEL: == handed_between_blocks: refused
    # CHECK-NEXT: [[@LINE-2]]:13: error: this reads an element of 'A' that another block of threads wrote


@T.prim_func
def counted_outside_blocks(A: Ints, B: Ints):
    for x in T.thread_binding(2, thread="blockIdx.x"):
        B[x] += 1
        for y in T.thread_binding(32, thread="blockIdx.y"):
            A[x * 32 + y] = B[x]
    # CHECK-LABEL: == counted_outside_blocks: refused
    # CHECK-NEXT: [[@LINE-4]]:9: error: this store stands outside a loop over blockIdx


@T.prim_func
def local_of_another_thread(A: Ints):
    for b in T.thread_binding(1, thread="blockIdx.x"):
        L = T.alloc_buffer((64,), "int32", scope="local")
        for t in T.thread_binding(64, thread="threadIdx.x"):
            L[t] = A[t]
        for t in T.thread_binding(64, thread="threadIdx.x"):
            A[t] = L[63 - t]
    # CHECK-LABEL: == local_of_another_thread: refused
    # CHECK-NEXT: [[@LINE-2]]:13: error: this reads an element of 'L' that only another thread writes


@T.prim_func
def no_reducer(A: Ints, B: Ints):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        with T.block("sum"):
            k = T.axis.reduce(64, t)
            B[0] = B[0] * 2 + A[k]
    # CHECK-LABEL: == no_reducer: refused
    # CHECK-NEXT: [[@LINE-4]]:14: error: the block 'sum' cannot be reduced across threads: its body must combine


@T.prim_func
def fragment_element(A: Ints):
    T.launch_thread("threadIdx.x", 32)
    F = T.decl_buffer((16, 16), "int32", scope="wmma.accumulator")
    A[0] = F[0, 0]
    # CHECK-LABEL: == fragment_element: refused
    # CHECK-NEXT: [[@LINE-2]]:5: error: `F` is a wmma fragment, whose elements only


@T.prim_func
def skipped_region(A: Ints):
    for t in T.thread_binding(64, thread="threadIdx.x", annotations={"pragma_debug_skip_region": 1}):
        A[t] = 0
    # CHECK-LABEL: == skipped_region: refused
    # CHECK-NEXT: [[@LINE-3]]:14: error: the attribute "pragma_debug_skip_region" is not supported


@T.prim_func
def foreign_function(A: Ints):
    T.call_extern("int32", "my_function", 1)
    # CHECK-LABEL: == foreign_function: refused
    # CHECK-NEXT: [[@LINE-2]]:5: error: `my_function` can be called only inside a kernel


@T.prim_func
def window_of_another_size(A: Ints):
    with T.block():
        T.match_buffer(A[0:16], (8,), "int32")
    # CHECK-LABEL: == window_of_another_size: refused
    # CHECK-NEXT: [[@LINE-2]]:9: error: an extent is declared as 8, but is 16


@T.prim_func
def never_bound(A: Ints):
    x = T.float32()
    T.launch_thread("threadIdx.x", 1)
    A[0] = T.Cast("int32", x)
    # CHECK-LABEL: == never_bound: refused
    # CHECK-NEXT: error: nothing gives `x` a value


@T.prim_func
def returns_value(A: Ints) -> T.int32:
    return 1
    # CHECK-LABEL: == returns_value: refused
    # CHECK-NEXT: [[@LINE-2]]:5: error: an entry cannot return a value


@T.prim_func
def temporary_between_threads(A: Ints):
    for y in T.thread_binding(2, thread="threadIdx.y"):
        row = T.alloc_buffer((32,), "int32")
        for x in T.thread_binding(32, thread="threadIdx.x"):
            row[x] = A[y * 32 + x]
    # CHECK-LABEL: == temporary_between_threads: refused
    # CHECK-NEXT: [[@LINE-4]]:15: error: 'row' stands between two loops over threads, so it needs a scope


@T.prim_func
def uneven_trips(A: Ints, B: Ints):
    for y in T.thread_binding(2, thread="threadIdx.y"):
        for row in range(y, 5, 2):
            for x in T.thread_binding(64, thread="threadIdx.x"):
                with T.block("sum"):
                    i = T.axis.spatial(5, row)
                    k = T.axis.reduce(64, x)
                    B[i] += A[k]
    # CHECK-LABEL: == uneven_trips: refused
    # CHECK-NEXT: [[@LINE-5]]:22: error: this reduction needs a barrier, which not all threads of the block may reach
    # CHECK-NEXT: [[@LINE-8]]:9: note: this differs between threads


@T.prim_func
def vector_to_one_element(A: Ints):
    for x in T.thread_binding(32, thread="threadIdx.x"):
        A[x] = T.cast(x, "int32x2")
    # CHECK-LABEL: == vector_to_one_element: refused
    # CHECK-NEXT: [[@LINE-2]]:9: error: 2 lanes are stored to a place of 1


@T.prim_func
def tilelang_statement(A: Ints, B: Ints):
    for _ in T.thread_binding(32, thread="threadIdx.x"):
        tilelang.language.copy(A[0:32], B[0:32])
    # CHECK-LABEL: == tilelang_statement: refused
    # CHECK-NEXT: [[@LINE-2]]:9: error: {{.*}} is a buffer of TVMScript, which TileLang's functions do not take
