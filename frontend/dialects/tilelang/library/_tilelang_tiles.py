"""Tile operations that are loops over elements."""

import _tilelang_primitives as primitives
import tilelang.language as T
from _tilelang_elements import read, write


def _is_one_box(stride, out_width, rows, channels, columns):
    """Whether each tile is neighbouring pixels of one row at one tap, which a plain copy can fetch."""
    known = all(isinstance(size, int) for size in (stride, out_width, channels))
    return known and stride == 1 and out_width % rows == 0 and channels % columns == 0


@T.macro
def im2col(img, col, nhw_step, c_step, kernel, stride, dilation, pad, eviction_policy=None, annotations=None):
    primitives.require_hints(annotations)
    images, height, width, channels = img.shape
    rows, columns = col.shape
    reach = dilation * (kernel - 1) + 1
    out_height = (height + 2 * pad - reach) // stride + 1
    out_width = (width + 2 * pad - reach) // stride + 1

    def source(i, j):
        pixel = nhw_step * rows + i
        tap = c_step * columns + j
        y = pixel // out_width % out_height * stride + tap // channels // kernel * dilation - pad
        x = pixel % out_width * stride + tap // channels % kernel * dilation - pad
        # A tap past the last one reads an image past the last one.
        past = T.if_then_else(tap // channels < kernel * kernel, 0, images)
        return pixel // (out_height * out_width) + past, y, x, tap % channels

    def guard(i, j):
        image, y, x, _ = source(i, j)
        inside = image < images and 0 <= y < height and 0 <= x < width
        pixel, tap = nhw_step * rows + i, (c_step * columns + j) // channels
        return primitives.in_window(inside, pixel, tap, kernel, stride, dilation, pad)

    if _is_one_box(stride, out_width, rows, channels, columns):
        image, y, x, channel = source(0, 0)
        T.copy(img[image, y, x : x + rows, channel : channel + columns], col)
    else:
        for i, j in T.Parallel(rows, columns):
            image, y, x, channel = source(i, j)
            col[i, j] = T.if_then_else(guard(i, j), img[image, y, x, channel], T.cast(0, img.dtype))


c2d_im2col = im2col


@T.macro
def transpose(src, dst, annotations=None):
    primitives.require_hints(annotations)
    *batch, rows, columns = src.shape
    if list(dst.shape) != [*batch, columns, rows]:
        raise ValueError(f"T.transpose cannot turn {src.shape} into {dst.shape}")
    held = T.alloc_fragment(src.shape, src.dtype)
    T.copy(src, held)
    for indices in T.Parallel(*src.shape):
        write(dst, [*indices[:-2], indices[-1], indices[-2]], held[tuple(indices)])


@T.macro
def _count_true(region):
    count = T.alloc_var(T.int32)
    for indices in T.grid(1, *region.shape):
        count += T.cast(read(region, *indices[1:]) != 0, T.int32)
    return count + 0


def any_of(buffer):
    return _count_true(buffer) > 0


def all_of(buffer):
    elements = 1
    for extent in buffer.shape:
        elements *= extent
    return _count_true(buffer) == elements


@T.macro
def tcgen05_sf_warp_transpose(smem_src):
    """One warp turns each 4 x 32 words of scales into 32 x 4, which is how T.tcgen05_cp_warpx4 reads them."""
    lane = T.get_lane_idx()
    held = T.alloc_local((4,), smem_src.dtype)
    for piece in T.unroll(smem_src.shape[-1] // 128):
        for row in T.unroll(4):
            held[row] = read(smem_src, piece * 128 + row * 32 + lane)
        T.sync_warp()
        for row in T.vectorized(4):
            write(smem_src, [piece * 128 + lane * 4 + row], held[row])
