# What the TileLang dialect refuses, and where it points.
# RUN: %python %S/Inputs/each_function.py %s --through split-at-barriers | FileCheck %s
import numpy
import tilelang
import tilelang.language as T

Ints = T.Tensor((64,), T.int32)


def clear_if(buffer, value):
    if value > 0:
        buffer[0] = 0


def clear_all(buffer):
    for i in T.Parallel(64):
        buffer[i] = 0


@T.macro
def bump(place: T.Ref):
    place += 1


@T.prim_func
def use_after_block(A: Ints, n: T.int32):
    with T.Kernel(1):
        if n > 0:
            x = A[0]
        A[1] = x
    # CHECK-LABEL: == use_after_block: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: `x` is used after the block that defines it has ended


@T.prim_func
def python_value_under_if(A: Ints, n: T.int32):
    with T.Kernel(1):
        mode = "add"
        if n > 0:
            mode = "max"
        A[0] = len(mode)
    # CHECK-LABEL: == python_value_under_if: refused
    # CHECK-NEXT: :[[#@LINE-2]]:20: error: `mode` is changed under a device `if`, so what it holds here is known only at
    # CHECK-NEXT: :[[#@LINE-4]]:13: note: it is changed here


@T.prim_func
def carried_or_reused(A: Ints, n: T.int32):
    with T.Kernel(1):
        peak = A[0]
        for i in range(n):
            peak = T.max(peak, A[i])
            A[i] = peak
    # CHECK-LABEL: == carried_or_reused: refused
    # CHECK-NEXT: :[[#@LINE-3]]:13: error: `peak` is read and then assigned in a device loop, and the next iteration


@T.prim_func
def buffer_after_block(A: Ints, n: T.int32):
    with T.Kernel(1):
        if n > 0:
            tile = T.alloc_shared((4,), "int32")
        T.clear(tile)
    # CHECK-LABEL: == buffer_after_block: refused
    # CHECK-NEXT: :[[#@LINE-2]]:17: error: `tile` is used after the block that defines it has ended


@T.prim_func
def list_grows_in_loop(A: Ints, n: T.int32):
    with T.Kernel(1):
        kept = []
        for i in range(n):
            kept.append(A[i])
        A[0] = kept[0]
    # CHECK-LABEL: == list_grows_in_loop: refused
    # CHECK-NEXT: :[[#@LINE-3]]:13: error: this list is changed in a device loop


@T.prim_func
def captured_variable(A: Ints):
    with T.Kernel(1):
        total = T.alloc_var(T.int32)

        @T.macro
        def add_one():
            total += 1

        add_one()
    # CHECK-LABEL: == captured_variable: refused
    # CHECK-NEXT: :[[#@LINE-4]]:13: error: this would hide the variable `total` of an enclosing body


@T.prim_func
def leaves_loop_over_list(A: Ints, n: T.int32):
    with T.Kernel(1):
        for i in [1, 2]:
            if A[i] == 0:
                break
    # CHECK-LABEL: == leaves_loop_over_list: refused
    # CHECK-NEXT: :[[#@LINE-2]]:17: error: a loop over a Python value is unrolled, so a device `if` cannot leave it


@T.prim_func
def list_stored_to_at_run_time(A: Ints, n: T.int32):
    with T.Kernel(1):
        items = [5, 6]
        items[n] = 0
    # CHECK-LABEL: == list_stored_to_at_run_time: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: `n` is known only at run time, but a Python integer is needed here


@T.prim_func
def endless_while(A: Ints, n: T.int32):
    with T.Kernel(1):
        while True:
            A[0] = 1
    # CHECK-LABEL: == endless_while: refused
    # CHECK-NEXT: :[[#@LINE-3]]:9: error: this `while` is a device loop, and its condition is always true


@T.prim_func
def zero_step(A: Ints, n: T.int32):
    with T.Kernel(1):
        for i in T.serial(0, 4, 0):
            pass
    # CHECK-LABEL: == zero_step: refused
    # CHECK-NEXT: :[[#@LINE-3]]:18: error: a loop's step cannot be zero


@T.prim_func
def return_in_branch(A: Ints, n: T.int32):
    with T.Kernel(1):
        if n > 0:
            return
    # CHECK-LABEL: == return_in_branch: refused
    # CHECK-NEXT: :[[#@LINE-2]]:13: error: `return` cannot stand in a device `if` or loop


@T.prim_func
def break_in_parallel(A: Ints, n: T.int32):
    with T.Kernel(1):
        for i in T.Parallel(4):
            break
    # CHECK-LABEL: == break_in_parallel: refused
    # CHECK-NEXT: :[[#@LINE-2]]:13: error: `break` cannot leave T.Parallel, whose iterations have no order


@T.prim_func
def tile_in_parallel(A: Ints, n: T.int32):
    with T.Kernel(1):
        for i in T.Parallel(4):
            T.clear(A)
    # CHECK-LABEL: == tile_in_parallel: refused
    # CHECK-NEXT: :[[#@LINE-2]]:13: error: T.clear is the work of all threads together, and cannot stand inside T.Parallel


@T.prim_func
def local_in_parallel(A: Ints, n: T.int32):
    with T.Kernel(1):
        own = T.alloc_local((4,), "int32")
        for i in T.Parallel(4):
            own[i] = 0
    # CHECK-LABEL: == local_in_parallel: refused
    # CHECK-NEXT: :[[#@LINE-2]]:13: error: a T.Parallel variable cannot index `own`, of which each thread has its own


@T.prim_func
def plain_python_branch(A: Ints, n: T.int32):
    with T.Kernel(1):
        clear_if(A, n)
    # CHECK-LABEL: == plain_python_branch: refused
    # CHECK-NEXT: error: `0 < n` is known only at run time, but plain Python needs its truth now
    # CHECK-NEXT: :[[#@LINE-3]]:9: note: in this call of 'clear_if'


@T.prim_func
def plain_python_loop(A: Ints, n: T.int32):
    with T.Kernel(1):
        clear_all(A)
    # CHECK-LABEL: == plain_python_loop: refused
    # CHECK-NEXT: error: plain Python cannot run a device loop: only a `for` statement of a kernel or of
    # CHECK-NEXT: :[[#@LINE-3]]:9: note: in this call of 'clear_all'


@T.prim_func
def value_for_reference(A: Ints, n: T.int32):
    with T.Kernel(1):
        bump(n + 1)
    # CHECK-LABEL: == value_for_reference: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: `place` is a T.Ref, so it takes an element or a T.alloc_var, not a value


@T.prim_func
def integer_division(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0] = n / 2
    # CHECK-LABEL: == integer_division: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: `/` on two integers is ambiguous: use `//`, or cast one of them to a float


@T.prim_func
def float_floor_division(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0] = T.float32(n) // 2
    # CHECK-LABEL: == float_floor_division: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: `//` takes integers, not float32


@T.prim_func
def division_by_zero(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0] = n % 0
    # CHECK-LABEL: == division_by_zero: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: division by zero


@T.prim_func
def float_index(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0.5] = 1
    # CHECK-LABEL: == float_index: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: an index must be an integer, not float32


@T.prim_func
def too_many_indices(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0, 0] = 1
    # CHECK-LABEL: == too_many_indices: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: `A` has the shape 64 and takes 1 index, not 2


@T.prim_func
def stepped_slice(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.clear(A[::2])
    # CHECK-LABEL: == stepped_slice: refused
    # CHECK-NEXT: :[[#@LINE-2]]:17: error: RuntimeError: a slice of a buffer cannot have a step


@T.prim_func
def slice_assignment(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.alloc_shared((4, 4), T.int32)[:, :] = 1
    # CHECK-LABEL: == slice_assignment: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: a slice that is stored to must be short, constant and of one dimension


@T.prim_func
def unequal_buffers(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.copy(A, T.alloc_shared((32,), "int32"))
    # CHECK-LABEL: == unequal_buffers: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.copy from 64 of `A` to 32 of `buffer`: two whole buffers need equal shapes


@T.prim_func
def unpaired_extents(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.copy(A[0:32], T.alloc_shared((4, 8), "int32"))
    # CHECK-LABEL: == unpaired_extents: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.copy from 32 of `A` to 4 x 8 of `buffer`: the extents other than 1 do not pair


@T.prim_func
def small_destination(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.copy(A[0:32], T.alloc_shared((16,), "int32"))
    # CHECK-LABEL: == small_destination: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.copy from 32 of `A` to 16 of `buffer`: the destination is smaller than the


@T.prim_func
def gemm_shapes(A: Ints, n: T.int32):
    with T.Kernel(1):
        a = T.alloc_shared((16, 32), "float16")
        T.gemm(a, a, T.alloc_fragment((16, 16), "float32"))
    # CHECK-LABEL: == gemm_shapes: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.gemm cannot multiply 16 x 32 by 16 x 32 into 16 x 16


@T.prim_func
def gemm_dynamic(A: Ints, n: T.int32):
    with T.Kernel(1):
        a = T.alloc_shared((16, n), "float16")
        T.gemm(a, a, T.alloc_fragment((16, 16), "float32"), transpose_B=True)
    # CHECK-LABEL: == gemm_dynamic: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.gemm needs tiles of constant size, but `a` has the extent `n`, which is known


@T.prim_func
def dynamic_fragment(A: Ints, n: T.int32):
    with T.Kernel(1):
        regs = T.alloc_fragment((n,), "int32")
    # CHECK-LABEL: == dynamic_fragment: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: registers need a constant shape, but n is known only at run time


@T.prim_func
def reduce_shape(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.reduce_sum(T.alloc_fragment((4, 8), "int32"), T.alloc_fragment((8,), "int32"))
    # CHECK-LABEL: == reduce_shape: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: the result is 4, but `buffer` is 8


@T.prim_func
def reduce_axis(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.cumsum(T.alloc_fragment((4, 8), "int32"), dim=2)
    # CHECK-LABEL: == reduce_axis: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: dim=2 is out of range: `buffer` has 2 dimension(s)


@T.prim_func
def atomic_in_registers(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.atomic_add(T.alloc_local((1,), "int32")[0], 1)
    # CHECK-LABEL: == atomic_in_registers: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.atomic_add works on global or shared memory, but `buffer` is in registers


@T.prim_func
def region_atomic_result(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.atomic_add(A, 1, return_prev=True)
    # CHECK-LABEL: == region_atomic_result: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.atomic_add on a region cannot return the old values


@T.prim_func
def view_size(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.view(A, dtype="int8")
    # CHECK-LABEL: == view_size: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: AssertionError: a view must have the size of its buffer, but 64 of int8 is not 64 of int32


@T.prim_func
def reinterpret_size(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0] = T.reinterpret(n, "float16")
    # CHECK-LABEL: == reinterpret_size: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: T.reinterpret cannot turn the 32 bits of int32 into the 16 of float16


@T.prim_func
def misspelt_name(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.alloc_shard((4,), "int32")
    # CHECK-LABEL: == misspelt_name: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: tirc knows no `alloc_shard` in tilelang.language; did you mean `alloc_shared`?


@T.prim_func
def misspelt_dtype(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.alloc_shared((4,), "flaot16")
    # CHECK-LABEL: == misspelt_dtype: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: `flaot16` is not a dtype; did you mean `float16`?


@T.prim_func
def misspelt_argument(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.clear(buffr=A)
    # CHECK-LABEL: == misspelt_argument: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: {{.*}}T.clear() got an unexpected keyword argument 'buffr'


@T.prim_func
def unsupported_name(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.tma_load_2sm()
    # CHECK-LABEL: == unsupported_name: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.tma_load_2sm is not supported{{.*}}use T.tma_copy


@T.prim_func
def unsupported_argument(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.cast(n, T.float16, round="rs")
    # CHECK-LABEL: == unsupported_argument: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: ValueError: `round` is "rn", "rz", "rp" or "rm", or "rs" together with `rbits`


@T.prim_func
def unsupported_type(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.alloc_shared((4,), T.float6_e2m3fn)
    # CHECK-LABEL: == unsupported_type: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: the type float6_e2m3fn is not supported


@T.prim_func
def foreign_statement(A: Ints, n: T.int32):
    with T.Kernel(1):
        numpy.seterr()
    # CHECK-LABEL: == foreign_statement: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: this depends on 'numpy' (through 'numpy.seterr(...)'), which is not available at


@T.prim_func
def nested_kernel(A: Ints, n: T.int32):
    with T.Kernel(1):
        with T.Kernel(1):
            pass
    # CHECK-LABEL: == nested_kernel: refused
    # CHECK-NEXT: :[[#@LINE-3]]:14: error: T.Kernel cannot stand inside another


@T.prim_func
def const_in_prim_func(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.const("M")
    # CHECK-LABEL: == const_in_prim_func: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.const can be used only in the body of a @tilelang.jit function


@T.prim_func
def tile_on_the_host(A: Ints):
    T.clear(A)
    # CHECK-LABEL: == tile_on_the_host: refused
    # CHECK-NEXT: :[[#@LINE-2]]:5: error: T.clear can be used only inside `with T.Kernel(...)`


@T.prim_func
def untyped_parameter(A):
    pass
    # CHECK-LABEL: == untyped_parameter: refused
    # CHECK-NEXT: :[[#@LINE-3]]:23: error: `A` needs a type, as in `A: T.Tensor(shape, dtype)`


@tilelang.jit
def used_before_its_type(A: T.Tensor):
    with T.Kernel(A.shape[0]):
        pass
    # CHECK-LABEL: == used_before_its_type: refused
    # CHECK-NEXT: :[[#@LINE-3]]:19: error: `A` has no type yet, and tirc sees no argument to take it from: write `A:


@tilelang.jit
def output_not_returned():
    out = T.empty((4,))
    with T.Kernel(1):
        out[0] = 1
    # CHECK-LABEL: == output_not_returned: refused
    # CHECK-NEXT: :[[#@LINE-4]]:11: error: `out` comes from T.empty and must be returned


@tilelang.jit
def returns_no_kernel():
    return 5
    # CHECK-LABEL: == returns_no_kernel: refused
    # CHECK-NEXT: :[[#@LINE-3]]:1: error: {{.*}}the result of `returns_no_kernel` must be a kernel, or a function that


@T.prim_func
def layout_that_collides(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.annotate_layout({A: T.Layout((64,), lambda i: i // 2)})
    # CHECK-LABEL: == layout_that_collides: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: this layout puts two elements in one place


@T.prim_func
def variable_across_barrier(A: Ints, n: T.int32):
    with T.Kernel(1):
        kept = T.alloc_var(T.int32)
        for i in T.Parallel(64):
            kept = A[63 - i]
            T.sync_threads()
            A[i] = kept
    # CHECK-LABEL: == variable_across_barrier: refused
    # CHECK-NEXT: :[[#@LINE-4]]:13: error: this cannot last across a barrier in T.Parallel


@T.prim_func
def load_that_releases(A: Ints, n: T.int32):
    with T.Kernel(1):
        T.atomic_load(A[0], "release")
    # CHECK-LABEL: == load_that_releases: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: ValueError: an atomic load cannot have the order release


@T.prim_func
def update_outside_parallel(A: Ints, n: T.int32):
    with T.Kernel(1):
        total = T.alloc_reducer((1,), T.int32)
        T.reducer_init(total)
        T.reducer_update(total[0], A[0])
    # CHECK-LABEL: == update_outside_parallel: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: ValueError: T.reducer_update needs a T.Parallel around it


@T.prim_func
def block_votes_on_a_float(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0] = T.syncthreads_or(n * 0.5)
    # CHECK-LABEL: == block_votes_on_a_float: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: TypeError: a vote takes an integer or a boolean


@T.prim_func
def keys_may_be_equal(A: Ints, n: T.int32):
    with T.Kernel(1):
        A[0] = len({n: 1, A[1]: 2})
    # CHECK-LABEL: == keys_may_be_equal: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: the keys `n` and `A[1]` may be equal at run time


TILE = 48
assert TILE % 32 == 0, "whole warps"


@T.prim_func
def reads_rejected_value(A: Ints):
    with T.Kernel(1):
        A[0] = TILE
    # CHECK-LABEL: == reads_rejected_value: refused
    # CHECK-NEXT: :[[#@LINE-8]]:1: error: AssertionError: whole warps


class Outer:
    __width = 1


class Inner(Outer):
    def __init__(self):
        self.__width = 2


@T.prim_func
def private_names_clash(A: Ints):
    with T.Kernel(1):
        Inner()
    # CHECK-LABEL: == private_names_clash: refused
    # CHECK-NEXT: :[[#@LINE-10]]:1: error: two classes of `Inner` have the private name `__width`; rename one


@T.prim_func
def sparse_metadata_too_short(A: Ints):
    with T.Kernel(1):
        kept, b = T.alloc_shared((64, 32), T.float16), T.alloc_shared((64, 64), T.float16)
        T.gemm_sp(kept, T.alloc_shared((64, 2), T.int16), b, T.alloc_fragment((64, 64), T.float32))
    # CHECK-LABEL: == sparse_metadata_too_short: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: T.gemm_sp's E needs 64 rows of 64 bits, but has 64 of 32


@T.prim_func
def foreign_context(A: Ints):
    with T.Kernel(1):
        with numpy.errstate():
            A[0] = 1
    # CHECK-LABEL: == foreign_context: refused
    # CHECK-NEXT: :[[#@LINE-3]]:14: error: this depends on 'numpy'


@T.prim_func
def two_layouts(A: Ints):
    with T.Kernel(1):
        T.annotate_layout({A: T.Layout((64,), lambda i: 63 - i)})
        T.annotate_layout({A: T.Layout((64,), lambda i: i)})
    # CHECK-LABEL: == two_layouts: refused
    # CHECK-NEXT: :[[#@LINE-2]]:9: error: `A` already has another layout


@T.prim_func
def layout_without_indices(A: Ints):
    T.Layout((1,), lambda i: [])
    # CHECK-LABEL: == layout_without_indices: refused
    # CHECK-NEXT: :[[#@LINE-2]]:5: error: a layout's function must give at least one index


@T.prim_func
def text_as_key(A: Ints):
    with T.Kernel(2) as block:
        A[block] = {"row 0": 5}.get(f"row {block}", 1)
    # CHECK-LABEL: == text_as_key: refused
    # CHECK-NEXT: :[[#@LINE-2]]:20: error: the text 'row bx' shows a value that is not known while compiling


@T.prim_func
def reused_name_read_after_loop(A: Ints):
    with T.Kernel(2) as block:
        x = block
        for i in range(4):
            x = x + i
            A[i] = x
        A[8] = x
    # CHECK-LABEL: == reused_name_read_after_loop: refused
    # CHECK-NEXT: :[[#@LINE-2]]:16: error: `x` is used after the block that defines it has ended
