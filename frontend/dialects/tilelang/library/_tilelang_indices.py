"""Arithmetic on indices and sizes."""

import math

import tilelang.language as T


def align_up(x, y):
    return T.ceildiv(x, y) * y


def index_to_coordinates(index, shape):
    coordinates = []
    for extent in reversed(list(shape)):
        index, coordinate = divmod(index, extent)
        coordinates.insert(0, coordinate)
    return coordinates


def get_cluster_size():
    return math.prod(T.get_cluster_dims())


def get_cluster_id(dim=0):
    return T.get_block_binding(dim) // T.get_cluster_dims()[dim]


def get_cluster_ids():
    return [get_cluster_id(dim) for dim in range(len(T.get_block_bindings()))]


def get_cluster_extent(dim=0):
    return T.ceildiv(T.get_block_extent(dim), T.get_cluster_dims()[dim])


def get_cluster_extents():
    return [get_cluster_extent(dim) for dim in range(3)]
