"""Arithmetic on indices and sizes."""

import tilelang.language as T


def align_up(x, y):
    return T.ceildiv(x, y) * y


def index_to_coordinates(index, shape):
    coordinates = []
    for extent in reversed(list(shape)):
        index, coordinate = divmod(index, extent)
        coordinates.insert(0, coordinate)
    return coordinates
