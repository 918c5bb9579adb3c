"""TVM's lesser operations on vectors and on fixed-point numbers."""

import tilelang.language as T


def vectorlow(dtype, vec):
    return T.Shuffle([vec], range(T.dtype(dtype).lanes))


def vectorhigh(dtype, vec):
    half = T.dtype(dtype).lanes
    return T.Shuffle([vec], range(half, 2 * half))


def vectorcombine(dtype, vec1, vec2):
    return T.Shuffle([vec1, vec2], range(T.dtype(dtype).lanes))


def get_active_lane_mask(dtype, base, limit):
    lanes = range(T.dtype(dtype).lanes)
    return T.Shuffle([base + lane < limit for lane in lanes], lanes)


def q_multiply_shift(x, y, q, s):
    """x y 2^(s - q), to the nearest integer; a tie goes up."""
    dropped = T.int64(q - T.min(s, 0))
    exact = T.int64(x) * T.int64(y) << T.int64(T.max(s, 0))
    return T.int32(exact + (T.int64(1) << dropped - 1) >> dropped)


def undef():
    return T.int32(0)
