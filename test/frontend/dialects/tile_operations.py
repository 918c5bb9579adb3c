# Regions, and the statements of all threads together.
# RUN: %python %S/Inputs/each_function.py %s | FileCheck %s
import tilelang
import tilelang.language as T

Batch = T.Tensor((4, 128, 2, 64), T.float16)


@T.prim_func
def copies(A: Batch, n: T.int32):
    with T.Kernel(2) as b:
        tile = T.alloc_shared((32, 64), T.float16)
        regs = T.alloc_fragment((32, 64), T.float32)
        low = b * 32
        high = (b + 1) * 32
        T.copy(A[0, low:high, 1, :], tile)
        T.copy(A[0, 0, 0, 0], tile)
        T.copy(A[0, low:n, 1, :], tile)
        T.copy(regs, A[1, low:n, 0, :])
        T.copy(dst=regs, src=tile, coalesced_width=4, disable_tma=True)
        T.copy(A[0, 0, 0, 0], regs[1, 1])
    # CHECK-LABEL: == copies: accepted
    # CHECK:      with kernel(grid=[2], threads=[128], block_vars=[bx], thread_vars=[tx]):
    # CHECK-NEXT: tile = allocate(float16, [32, 64], space="shared")
    # CHECK-NEXT: regs = allocate(float32, [32, 64], space="fragment")
    # CHECK-NEXT: low: int32 = bx * 32
    # CHECK-NEXT: high: int32 = (bx + 1) * 32
    # CHECK-NEXT: copy(A[0:+1, low:+32, 1:+1, 0:+64], tile)
    # CHECK-NEXT: copy(A[0:+1, 0:+1, 0:+32, 0:+64], tile)
    # CHECK-NEXT: copy(A[0:+1, low:+32, 1:+1, 0:+64], tile)
    # CHECK-NEXT: copy(regs[0:+min(n - low, 32), 0:+64], A[1:+1, low:+min(n - low, 32), 0:+1, 0:+64])
    # CHECK-NEXT: copy(tile, regs)
    # CHECK-NEXT: regs[1, 1] = cast(float32, A[0, 0, 0, 0])


@T.prim_func
def fills(A: Batch):
    with T.Kernel(1):
        tile = T.alloc_shared((32, 64), T.float32)
        own = T.alloc_local((4,), T.int32)
        T.fill(tile[8:16, :], A[0, 0, 0, 0])
        T.clear(own)
    # CHECK-LABEL: == fills: accepted
    # CHECK:      tile = allocate(float32, [32, 64], space="shared")
    # CHECK-NEXT: own = allocate(int32, [4], space="local")
    # CHECK-NEXT: value: float32 = cast(float32, A[0, 0, 0, 0])
    # CHECK-NEXT: for i0, i1 in parallel([8, 64]):
    # CHECK-NEXT:     tile[8 + i0, i1] = value
    # CHECK-NEXT: for i0_1 in range(4):
    # CHECK-NEXT:     own[i0_1] = 0


@T.prim_func
def products_and_reductions(A: Batch):
    with T.Kernel(1):
        a = T.alloc_shared((2, 32, 64), T.float16)
        b = T.alloc_shared((16, 32), T.float16)
        c = T.alloc_fragment((64, 16), T.float32)
        row = T.alloc_fragment((64, 1), T.float32)
        for k in T.serial(2):
            T.gemm(a[k, :, :], b, c, True, True, T.GemmWarpPolicy.FullCol, clear_accum=k == 0)
        T.reduce_absmax(c, row, clear=False, nan_propagate=True)
        T.cumsum(c, dim=-1, reverse=True)
    # CHECK-LABEL: == products_and_reductions: accepted
    # CHECK:      a = allocate(float16, [2, 32, 64], space="shared")
    # CHECK-NEXT: b = allocate(float16, [16, 32], space="shared")
    # CHECK-NEXT: c = allocate(float32, [64, 16], space="fragment")
    # CHECK-NEXT: row = allocate(float32, [64, 1], space="fragment")
    # CHECK-NEXT: for k in range(2):
    # CHECK-NEXT:     gemm(a[k:+1, 0:+32, 0:+64], b, c, transpose_a=True, transpose_b=True, clear=k == 0, policy="full_column")
    # CHECK-NEXT: reduce(c, row, dim=1, combine="max_nan", absolute=True, clear=False)
    # CHECK-NEXT: scan(c, c, dim=1, reverse=True)


@T.prim_func
def atomics(A: Batch):
    with T.Kernel(1):
        regs = T.alloc_fragment((2, 64), T.float32)
        T.atomic_add(A[0, 1, 0, 0], regs)
        T.atomic_max(A[0, 0, 0, :], 1.5)
        T.atomic_addx2(A[1, 1, 1, 2], regs[0, 0])
        T.atomic_store(A[2, 0, 0, 0], 1, memory_order="release")
    # CHECK-LABEL: == atomics: accepted
    # CHECK:      regs = allocate(float32, [2, 64], space="fragment")
    # CHECK-NEXT: copy(regs, A[0:+1, 1:+1, 0:+2, 0:+64], op="atomic_add")
    # CHECK-NEXT: for i0, i1, i2, i3 in parallel([1, 1, 1, 64]):
    # CHECK-NEXT:     atomic_max(address(A[i0, i1, i2, i3]), float16(1.5), 0)
    # CHECK-NEXT: for lane in range(2, kind="vectorized"):
    # CHECK-NEXT:     atomic_add(address(A[1, 1, 1, 2 + lane]), cast(float16, regs[0, lane]), 0)
    # CHECK-NEXT: atomic_store(address(A[2, 0, 0, 0]), float16(1.0), 2)


@T.prim_func
def annotations(A: Batch, B: Batch):
    with T.Kernel(1):
        wide = T.alloc_shared((8, 64), T.float16)
        odd = T.alloc_shared((8, 7), T.float16)
        T.annotate_layout({each: tilelang.layout.make_swizzled_layout(each) for each in (wide, odd)})
        T.annotate_safe_value({A: -1})
        T.annotate_restrict_buffers(B)
        T.annotate_min_blocks_per_sm(2)
        T.use_swizzle(10, order="column")
        T.disable_warp_group_reg_alloc()
        T.view(wide, (4, 64), T.uint32)[0, 0] = T.reshape(B, (512, 128))[1, 1]
        odd[0, 0] = 1
    # CHECK-LABEL: == annotations: accepted
    # CHECK:      A: tensor(float16, [4, 128, 2, 64], safe_value=float16(-1.0)),
    # CHECK-NEXT: B: tensor(float16, [4, 128, 2, 64], may_alias=True),
    # CHECK:      with kernel(grid=[1], threads=[128], block_vars=[bx], thread_vars=[tx], min_blocks_per_sm=2, raster_panel=-10):
    # CHECK-NEXT: wide = allocate(float16, [8, 64], space="shared", layout=layout([8, 64], slot=[(64, 1, 1), (8, 0, 1)], swizzle=(3, 3, 3)))
    # CHECK-NEXT: odd = allocate(float16, [8, 7], space="shared", layout=layout([8, 7], slot=[(7, 1, 1), (8, 0, 1)]))
    # CHECK-NEXT: view(wide, type=uint32, shape=[4, 64])[0, 0] = cast(uint32, view(B, shape=[512, 128])[1, 1])
