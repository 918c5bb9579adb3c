"""Kernels whose first tensor a caller might pass again as the last."""

import tilelang.language as T

Row = T.Tensor((512,), "float32")
Matrix = T.Tensor((16, 256), "float32")
Square = T.Tensor((32, 32), "float32")
n = T.dynamic("n")


@T.prim_func
def elementwise(A: Row, W: T.Tensor((128,), "float32"), B: Row):
    with T.Kernel(4, threads=64) as block:
        for i in T.Parallel(128):
            B[block * 128 + i] = A[block * 128 + i] * W[i] + 1


@T.prim_func
def any_length(A: T.Tensor((n,), "float32"), B: T.Tensor((n,), "float32")):
    with T.Kernel(T.ceildiv(n, 96), threads=32) as block:
        tile = T.alloc_fragment((96,), "float32")
        T.copy(A[block * 96], tile)
        for i in T.Parallel(96):
            tile[i] += 1
        T.copy(tile, B[block * 96])


@T.prim_func
def grid_stride(A: Row, B: Row):
    with T.Kernel(2, threads=64) as block:
        for step in T.serial(4):
            i = step * 128 + block * 64 + T.get_thread_binding()
            B[i] = A[i] + 1


@T.prim_func
def grid_stride_while(A: Row, B: Row):
    with T.Kernel(2, threads=64) as block:
        i = T.alloc_var("int32", block * 64 + T.get_thread_binding())
        while i < 512:
            B[i] = A[i] + 1
            i += 128


@T.prim_func
def persistent(A: Matrix, B: Matrix):
    with T.Kernel(3, threads=64) as block:
        for row, column in T.Persistent([8, 4], 3, block):
            for i, j in T.Parallel(2, 64):
                B[row * 2 + i, column * 64 + j] = A[row * 2 + i, column * 64 + j] + 1


@T.prim_func
def softmax(A: Matrix, B: Matrix):
    with T.Kernel(4, threads=128) as block:
        staged = T.alloc_shared((4, 256), "float32")
        x = T.alloc_fragment((4, 256), "float32")
        total = T.alloc_fragment((4,), "float32")
        T.copy(A[block * 4, 0], staged)
        for i, j in T.Parallel(4, 256):
            x[i, j] = T.exp(staged[i, j])
        T.reduce_sum(x, total, dim=1)
        for i, j in T.Parallel(4, 256):
            x[i, j] /= total[i]
        T.copy(x, B[block * 4, 0])


@T.prim_func
def two_pass_norm(A: Matrix, B: Matrix):
    with T.Kernel(4, threads=128) as block:
        squares = T.alloc_fragment((4, 64), "float32")
        total = T.alloc_fragment((4,), "float32")
        T.clear(squares)
        for k in T.serial(4):
            for i, j in T.Parallel(4, 64):
                squares[i, j] += A[block * 4 + i, k * 64 + j] * A[block * 4 + i, k * 64 + j]
        T.reduce_sum(squares, total, dim=1)
        for k in T.serial(4):
            for i, j in T.Parallel(4, 64):
                B[block * 4 + i, (3 - k) * 64 + j] = A[block * 4 + i, (3 - k) * 64 + j] * T.rsqrt(total[i])


@T.prim_func
def pipelined(A: Matrix, B: Matrix):
    with T.Kernel(2, threads=128) as block:
        staged = T.alloc_shared((8, 64), "float32")
        for k in T.Pipelined(4, num_stages=3):
            T.copy(A[block * 8, k * 64], staged)
            for i, j in T.Parallel(8, 64):
                B[block * 8 + i, k * 64 + j] = staged[i, j] + staged[i, 63 - j]


@T.prim_func
def residual(R: Matrix, X: Matrix, Y: Matrix, S: Matrix):
    with T.Kernel(16, threads=64) as row:
        x = T.alloc_fragment((1, 256), "float32")
        top = T.alloc_fragment((1,), "float32")
        for i, j in T.Parallel(1, 256):
            x[i, j] = X[row, j] + R[row, j]
        T.copy(x, S[row, 0])
        T.reduce_absmax(x, top, dim=1)
        for i, j in T.Parallel(1, 256):
            Y[row, j] = x[i, j] / top[i]


Halves = T.Tensor((128, 128), "float16")


@T.prim_func
def gemm_with_addend(C: Halves, A: Halves, B: Halves, D: Halves):
    with T.Kernel(2, 2, threads=128) as (x, y):
        a = T.alloc_shared((64, 32), "float16")
        b = T.alloc_shared((32, 64), "float16")
        total = T.alloc_fragment((64, 64), "float32")
        T.copy(C[y * 64, x * 64], total)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[y * 64, k * 32], a)
            T.copy(B[k * 32, x * 64], b)
            T.gemm(a, b, total)
        T.copy(total, D[y * 64, x * 64])


@T.prim_func
def gemm_then_add(C: Halves, A: Halves, B: Halves, D: Halves):
    with T.Kernel(2, 2, threads=128) as (x, y):
        a = T.alloc_shared((64, 32), "float16")
        b = T.alloc_shared((32, 64), "float16")
        total = T.alloc_fragment((64, 64), "float32")
        T.clear(total)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[y * 64, k * 32], a)
            T.copy(B[k * 32, x * 64], b)
            T.gemm(a, b, total)
        for i, j in T.Parallel(64, 64):
            D[y * 64 + i, x * 64 + j] = total[i, j] + C[y * 64 + i, x * 64 + j]


@T.prim_func
def gemm_over_its_rows(A: Halves, B: Halves, D: Halves):
    with T.Kernel(2, threads=128) as y:
        a = T.alloc_shared((64, 32), "float16")
        b = T.alloc_shared((32, 128), "float16")
        total = T.alloc_fragment((64, 128), "float32")
        T.clear(total)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[y * 64, k * 32], a)
            T.copy(B[k * 32, 0], b)
            T.gemm(a, b, total)
        T.copy(total, D[y * 64, 0])


@T.prim_func
def rotate_pairs(A: Matrix, B: Matrix):
    with T.Kernel(16, threads=64) as row:
        for j in T.Parallel(128):
            low = A[row, j]
            high = A[row, j + 128]
            B[row, j] = low - high
            B[row, j + 128] = low + high


@T.prim_func
def transpose_in_one_block(A: Square, B: Square):
    with T.Kernel(1, threads=128):
        staged = T.alloc_shared((32, 32), "float32")
        T.copy(A, staged)
        for i, j in T.Parallel(32, 32):
            B[i, j] = staged[j, i]


@T.prim_func
def chosen_rows(A: Matrix, Rows: T.Tensor((16,), "int32"), B: Matrix):
    with T.Kernel(16, threads=64) as block:
        row = Rows[block]
        for j in T.Parallel(256):
            B[row, j] = A[row, j] + 1


@T.prim_func
def either_branch(A: Row, B: Row):
    with T.Kernel(4, threads=128) as block:
        i = block * 128 + T.get_thread_binding()
        if i % 3 == 0:
            B[i] = A[i] + 1
        else:
            B[i] = A[i] * 2


@T.prim_func
def reshaped(A: Matrix, B: T.Tensor((4096,), "float32")):
    with T.Kernel(16, threads=64) as row:
        for j in T.Parallel(256):
            B[row * 256 + j] = A[row, j] + 1


@T.prim_func
def drain(A: Row, C: Row, B: Row):
    with T.Kernel(4, threads=64) as block:
        for i in T.Parallel(128):
            C[block * 128 + i] = A[block * 128 + i]
            B[block * 128 + i] = 0


@T.prim_func
def declared_to_alias(A: Row, Y: Row, Z: Row, B: Row):
    with T.Kernel(1, threads=128):
        T.annotate_restrict_buffers(Y, Z)
        for i in T.Parallel(512):
            Y[i] = A[i]
        for i in T.Parallel(512):
            B[i] = Z[511 - i]


@T.prim_func
def two_kernels(A: Row, B: Row):
    between = T.alloc_global((512,), "float32")
    with T.Kernel(4, threads=128) as block:
        for i in T.Parallel(128):
            between[block * 128 + i] = A[511 - block * 128 - i]
    with T.Kernel(4, threads=128) as block:
        T.copy(between[block * 128 : block * 128 + 128], B[block * 128 : block * 128 + 128])


# In place, each of the rest would give a result that depends on timing, or on the compiler.


@T.prim_func
def stencil(A: Row, B: Row):
    with T.Kernel(4, threads=128) as block:
        for i in T.Parallel(128):
            B[block * 128 + i] = A[block * 128 + i] + A[block * 128 + i + 1]


@T.prim_func
def halo(A: Row, B: Row):
    with T.Kernel(8, threads=64) as block:
        staged = T.alloc_shared((64,), "float32")
        T.copy(A[block * 62], staged)
        for i in T.Parallel(64):
            if i > 0 and i < 63:
                B[block * 62 + i] = staged[i - 1] + staged[i + 1]


@T.prim_func
def transpose_in_four_blocks(A: Square, B: Square):
    with T.Kernel(2, 2, threads=128) as (x, y):
        staged = T.alloc_shared((16, 16), "float32")
        T.copy(A[y * 16, x * 16], staged)
        for i, j in T.Parallel(16, 16):
            B[x * 16 + i, y * 16 + j] = staged[j, i]


@T.prim_func
def reverse_without_barrier(A: Row, B: Row):
    with T.Kernel(1, threads=512):
        thread = T.get_thread_binding()
        B[511 - thread] = A[thread]


@T.prim_func
def read_again(A: Row, C: Row, B: Row):
    with T.Kernel(4, threads=128) as block:
        for i in T.Parallel(128):
            B[block * 128 + i] = A[block * 128 + i] + 1
            C[block * 128 + i] = A[block * 128 + i] * 2


@T.prim_func
def repeated(A: Row, B: Row):
    with T.Kernel(4, threads=128) as block:
        staged = T.alloc_shared((128,), "float32")
        for _ in T.Pipelined(4, num_stages=2):
            T.copy(A[block * 128], staged)
            for i in T.Parallel(128):
                B[block * 128 + i] = staged[i] + 1


@T.prim_func
def every_block_alike(A: Row, B: Row):
    with T.Kernel(4, threads=128):
        for i in T.Parallel(512):
            B[i] = A[i] + 1


@T.prim_func
def all_read_what_one_writes(A: Row, C: Row, B: Row):
    with T.Kernel(4, threads=128) as block:
        thread = T.get_thread_binding()
        C[block * 128 + thread] = A[block]
        if thread == 0:
            B[block] = 0


@T.prim_func
def gather(A: Matrix, Rows: T.Tensor((16,), "int32"), B: Matrix):
    with T.Kernel(16, threads=64) as block:
        for j in T.Parallel(256):
            B[block, j] = A[Rows[block], j]


@T.prim_func
def narrow(A: Row, B: T.Tensor((512,), "float16")):
    with T.Kernel(4, threads=128) as block:
        for i in T.Parallel(128):
            B[block * 128 + i] = A[block * 128 + i]


@T.prim_func
def gemm_over_shared_rows(A: Halves, B: Halves, D: Halves):
    with T.Kernel(2, 2, threads=128) as (x, y):
        a = T.alloc_shared((64, 128), "float16")
        b = T.alloc_shared((128, 64), "float16")
        total = T.alloc_fragment((64, 64), "float32")
        T.copy(A[y * 64, 0], a)
        T.copy(B[0, x * 64], b)
        T.gemm(a, b, total, clear_accum=True)
        T.copy(total, D[y * 64, x * 64])
