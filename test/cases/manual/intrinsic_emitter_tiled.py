# what: the ladder emitter reads factors that lie tile by tile, in the order of rows, of ldmatrix or of the lanes
# arch: sm_80
import tilelang.language as T
from tilelang.cuda.intrinsics import TensorCoreIntrinEmitterWithLadderTransform as Emitter

Tiles = T.Tensor((3, 2, 2, 16, 16), T.float16)


@T.macro
def product(A, B, C, kind):
    shares = dict(block_row_warps=2, block_col_warps=1, warp_row_tiles=16, warp_col_tiles=32, chunk=32)
    emitter = Emitter(b_transposed=True, transform_kind_a=kind, transform_kind_b=kind, **shares)
    with T.Kernel(1, threads=emitter.threads):
        left, right = T.alloc_shared((2, 2, 16, 16), T.float16), T.alloc_shared((2, 2, 16, 16), T.float16)
        a, b, c = T.alloc_local(8, T.float16), T.alloc_local(16, T.float16), T.alloc_local(16, T.float16)
        T.copy(A[kind - 1, :, :, :, :], left)
        T.copy(B[kind - 1, :, :, :, :], right)
        T.clear(c)
        for step in T.serial(2):
            emitter.ldmatrix_a(a, left, step)
            emitter.ldmatrix_b(b, right, step)
            emitter.mma(a, b, c)
        emitter.stmatrix(c, C, pid_m=kind - 1, pid_n=0)


@T.prim_func
def products(A: Tiles, B: Tiles, C: T.Tensor((96, 32), T.float16)):
    product(A, B, C, 1)
    product(A, B, C, 2)
    product(A, B, C, 3)


def expect(np, rng):
    def tiled(matrix, halves):
        # Axes: tile, half and row down; then tile, half, lane of four and element across.
        parts = matrix.reshape(2, 2, 8, 2, 2, 4, 2)
        orders = (1, 2, 4, 5, 6), (*halves, 2, 5, 6), (2, 5, *halves, 6)
        return np.stack([parts.transpose(0, 3, *order).reshape(2, 2, 16, 16) for order in orders])

    a, b = rng.integers(-4, 5, (2, 32, 32)).astype(np.float16)
    return {"A": tiled(a, (4, 1)), "B": tiled(b, (1, 4))}, {"C": np.vstack([a @ b.T] * 3)}
