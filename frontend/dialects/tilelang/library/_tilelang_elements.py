"""What the other modules of the library share."""

import _tilelang_primitives as primitives
import tilelang.language as T


def element(region, offsets):
    """Of a buffer, a slice or an origin: the buffer and the indices that lie `offsets` along its last dimensions."""
    buffer, origin = primitives.origin(region)
    skipped = len(origin) - len(offsets)
    moved = [start + offset for start, offset in zip(origin[skipped:], offsets, strict=True)]
    return buffer, tuple(origin[:skipped] + moved)


def read(region, *offsets):
    buffer, indices = element(region, offsets)
    return buffer[indices]


def write(region, offsets, value):
    buffer, indices = element(region, offsets)
    buffer[indices] = value


@T.macro
def snapshot(value):
    return value
