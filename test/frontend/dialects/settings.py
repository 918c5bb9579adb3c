# Negative indices, annotations, pass_configs, compile flags and layouts: what cannot be honoured is refused.
# RUN: %python %S/Inputs/each_function.py %s | FileCheck %s
import tilelang
import tilelang.language as T

Ints = T.Tensor((64,), T.int32)
assert not hasattr(tilelang.PassConfigKey, "TL_NO_SUCH_KEY")


def clear():
    @T.prim_func
    def main(A: Ints):
        with T.Kernel(1):
            T.clear(A)

    return main


@T.prim_func
def negative_by_range(A: Ints):
    with T.Kernel(1):
        for i in T.serial(4):
            A[i] = A[i - 4]
    # CHECK-LABEL: == negative_by_range: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: an index of `A` is always negative here


@T.prim_func
def negative_by_start(A: Ints):
    with T.Kernel(1):
        for i in T.serial(4, 8):
            A[3 - i] = 0
    # CHECK-LABEL: == negative_by_start: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: an index of `A` is always negative here


@T.prim_func
def negative_by_guard(A: Ints):
    with T.Kernel(1):
        for i in T.serial(4):
            A[i] = T.if_then_else(i == 0, A[i - 1], 0)
    # CHECK-LABEL: == negative_by_guard: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: an index of `A` is always negative here


@T.prim_func
def negative_twice_over(A: Ints):
    with T.Kernel(1):
        A[0] = A[-65]
    # CHECK-LABEL: == negative_twice_over: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: an index of `A` is always negative here


@T.prim_func
def tile_before_the_start(A: Ints):
    with T.Kernel(1) as block:
        T.copy(A[block * 8 - 8], T.alloc_shared((8,), T.int32))
    # CHECK-LABEL: == tile_before_the_start: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: an index of `A` is always negative here


@T.prim_func
def misspelt_annotation(A: Ints):
    with T.Kernel(1):
        T.atomic_add(A[0], 1, annotations={"memory_ordr": 3})
    # CHECK-LABEL: == misspelt_annotation: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: this call takes no annotation "memory_ordr"; did you mean `memory_order`?


@T.prim_func
def annotation_on_a_loop(A: Ints):
    with T.Kernel(1):
        for i in T.serial(4, annotations={"pragma_import_c": ""}):
            A[i] = 0
    # CHECK-LABEL: == annotation_on_a_loop: refused
    # CHECK: :[[#@LINE-3]]:{{[0-9]+}}: error: this call takes no annotation "pragma_import_c"


@T.prim_func
def padded_skew_seen_by_c(A: Ints):
    with T.Kernel(1):
        tile = T.alloc_shared((8, 8), T.int32)
        T.annotate_layout({tile: T.Layout((8, 8), lambda i, j: i * 9 + (i + j) % 8)})
        A[0] = T.call_extern(T.int32, "peek", T.address_of(tile[0, 0]))
    # CHECK-LABEL: == padded_skew_seen_by_c: refused
    # CHECK: :[[#@LINE-3]]:{{[0-9]+}}: error: the kernel can observe this layout of `tile`


@T.prim_func
def fragment_layout_seen_by_thread(A: Ints):
    with T.Kernel(1):
        held = T.alloc_fragment((128,), T.int32)
        T.annotate_layout({held: T.Fragment((128,), forward_thread_fn=lambda i: i * 5 % 128)})
        for i in T.Parallel(128):
            held[i] = T.get_thread_binding()
    # CHECK-LABEL: == fragment_layout_seen_by_thread: refused
    # CHECK: :[[#@LINE-4]]:{{[0-9]+}}: error: the kernel can observe this layout of `held`


@T.prim_func
def refused_name(A: Ints):
    with T.Kernel(1):
        T.alloc_wgmma_desc()
    # CHECK-LABEL: == refused_name: refused
    # CHECK: :[[#@LINE-2]]:{{[0-9]+}}: error: T.alloc_wgmma_desc is not supported; use T.wgmma_gemm


@tilelang.jit(pass_configs={"tl.enable_fastmath": True})
def misspelt_key():
    return clear()
    # CHECK-LABEL: == misspelt_key: refused
    # CHECK: error: `pass_configs` has no key "tl.enable_fastmath"; did you mean `tl.enable_fast_math`?


@tilelang.jit(pass_configs={tilelang.PassConfigKey.TL_ENABLE_FASTMATH: True})
def misspelt_member():
    return clear()
    # CHECK-LABEL: == misspelt_member: refused
    # CHECK: PassConfigKey has no `TL_ENABLE_FASTMATH`; did you mean `TL_ENABLE_FAST_MATH`?


@tilelang.jit(compile_flags="-O3 --use-fast-math")
def misspelt_flag():
    return clear()
    # CHECK-LABEL: == misspelt_flag: refused
    # CHECK: error: tirc does not know the compile flag `--use-fast-math`; did you mean `use_fast_math`?


@tilelang.jit(compile_flags=["--use_fast_math", "--prec-div=true"])
def precise_division():
    return clear()
    # CHECK-LABEL: == precise_division: accepted
    # CHECK-NEXT: @host(flush_denormals=True)


@tilelang.jit(pass_configs={"tl.disable_safe_memory_legalize": False, "tir.disable_vectorize": True})
def decorator_overrules_kernel():
    @T.prim_func
    def main(A: Ints):
        T.annotate_pass_configs({"tl.disable_safe_memory_legalize": True, "tl.disable_fast_math": False})
        with T.Kernel(1):
            T.clear(A)

    return main
    # CHECK-LABEL: == decorator_overrules_kernel: accepted
    # CHECK-NEXT: @host(fast_math=True)
