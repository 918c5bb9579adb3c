"""Layouts that are made from others."""

import math

import tilelang.language as T


def _row_major(indices, shape):
    position = 0
    for index, extent in zip(indices, shape, strict=True):
        position = position * extent + index
    return position


class LayoutMethods:
    def get_forward_index(self):
        return self.index

    def map_linearized_forward_index(self, indices):
        return _row_major(self(*indices), self.get_output_shape())

    def get_linearized_forward_index(self):
        return self.map_linearized_forward_index(self.get_forward_vars())

    def repeat(self, dim, factor):
        """Copies along a dimension, which lie one after the other."""
        if factor == 1:
            return self
        shape = self.get_input_shape()
        extent = shape[dim]
        shape[dim] = extent * factor

        def place(*indices):
            within = list(indices)
            copy, within[dim] = divmod(indices[dim], extent)
            return [copy, *self(*within)]

        return T.Layout(shape, place)

    def expand(self, leading_shape):
        leading = list(leading_shape) if isinstance(leading_shape, (list, tuple)) else [leading_shape]
        count = len(leading)
        return T.Layout(leading + self.get_input_shape(), lambda *at: [*at[:count], *self(*at[count:])])

    def reshape(self, shape):
        old = self.get_input_shape()
        if math.prod(shape) != math.prod(old):
            raise ValueError(f"a layout of {old} cannot become one of {list(shape)}")
        return T.Layout(shape, lambda *at: self(*T.index_to_coordinates(_row_major(at, shape), old)))
