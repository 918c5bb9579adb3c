"""How the warps of a block divide a GEMM."""

import enum


class GemmWarpPolicy(enum.IntEnum):
    Square = 0  # In the order of ir::WarpPolicy.
    FullRow = 1
    FullCol = 2

    def __repr__(self):
        return str(self)

    def is_square(self):
        return self is GemmWarpPolicy.Square

    def is_full_row(self):
        return self is GemmWarpPolicy.FullRow

    def is_full_col(self):
        return self is GemmWarpPolicy.FullCol

    @classmethod
    def from_warp_partition(cls, m_warp, n_warp):
        if (m_warp > 1) == (n_warp > 1):
            return cls.Square
        return cls.FullRow if m_warp > 1 else cls.FullCol
