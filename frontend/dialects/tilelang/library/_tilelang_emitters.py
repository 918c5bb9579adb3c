"""Matrix products that an author spells out: each warp loads tiles into its threads' arrays and multiplies them."""

import enum

import tilelang.language as T
from _mma import factor_core, factor_place, sum_place
from _tilelang_elements import element, read, write

_WARP = 32
_PIECE_BITS = 128  # One row of the 8 x 8 matrices that ldmatrix moves.


def mma_store_index_map(thread_id, local_id):
    """The row and column of the sum that a lane holds in a slot."""
    return sum_place(thread_id, local_id)


def get_mma_micro_size(dtype):
    return 16, 16, 32 if T.dtype(dtype).bits == 8 else 16


def get_swizzle_layout(row_idx, col_idx, row_size, dtype, swizzle_bytes=None):
    """The row and column at which a swizzled tile keeps an element."""
    bits = T.dtype(dtype).bits
    pieces = (swizzle_bytes * 8 if swizzle_bytes else min(8 * _PIECE_BITS, row_size * bits)) // _PIECE_BITS
    piece, within = divmod(col_idx, _PIECE_BITS // bits)
    return row_idx, (piece ^ row_idx % 8 * pieces // 8) * (_PIECE_BITS // bits) + within


class TransformKind(enum.IntEnum):
    NonTransform = 0
    InterWarpTransform = 1
    IntraWarpTransform = 2
    LDMatrixTransform = 3


class _Factor:
    """A or B. Its outer dimension is the rows of A or the columns of B, and a register is 4 bytes along K."""

    def __init__(self, is_a, dtype, k_major, outer, depth, tiles):
        self.is_a, self.k_major, self.outer, self.depth, self.tiles = is_a, k_major, outer, depth, tiles
        self.bits = T.dtype(dtype).bits
        self.slots = outer * depth // _WARP
        self.registers = self.slots * self.bits // 32
        self.has_ldmatrix = k_major or self.bits == 16
        self.kind = TransformKind.NonTransform
        self.packing = 1

    def corner(self, register):
        """Of the 8 x 8 matrix that a register is part of."""
        piece = _PIECE_BITS // self.bits
        outer, k = factor_core(self.is_a, register, self.depth // piece)
        return outer * 8, k * piece

    def held(self, lane, slot):
        register, within = divmod(slot, 32 // self.bits)
        outer, k = self.corner(register)
        across, along = factor_place(lane, 32 // self.bits)
        return outer + across, k + along + within

    def row_named_by(self, lane):
        if self.kind == TransformKind.IntraWarpTransform:
            return divmod(lane * self.slots, self.depth)
        outer, k = self.corner(lane // 8 % self.registers)
        return (outer + lane % 8, k) if self.k_major else (outer, k + lane % 8)

    def indices(self, tile, step, outer, k):
        if self.kind != TransformKind.NonTransform:
            return [tile, step, outer, k]
        return [tile * self.outer + outer, step * self.depth + k][:: 1 if self.k_major else -1]

    @T.macro
    def load(self, held, source, lane, warp, step):
        for tile in T.unroll(self.tiles):
            at = warp * self.tiles + tile
            if self.kind == TransformKind.LDMatrixTransform:
                count = self.slots // self.packing
                for slot in T.vectorized(count):
                    row, column = divmod(lane * count + slot, self.depth // self.packing)
                    held[tile * count + slot] = read(source, at, step, row, column)
            elif self.has_ldmatrix:
                buffer, row = element(source, self.indices(at, step, *self.row_named_by(lane)))
                start = T.access_ptr(held[tile * self.slots], "w")
                T.ptx_ldmatrix(not self.k_major, self.registers, T.access_ptr(buffer[row], "r"), start)
            else:
                for slot in T.unroll(self.slots):
                    held[tile * self.slots + slot] = read(source, *self.indices(at, step, *self.held(lane, slot)))


class TensorCoreIntrinEmitter:
    M_DIM = 16
    WARP_SIZE = _WARP

    def __init__(
        self,
        a_dtype="float16",
        b_dtype="float16",
        accum_dtype="float16",
        a_transposed=False,
        b_transposed=False,
        block_row_warps=2,
        block_col_warps=2,
        warp_row_tiles=8,
        warp_col_tiles=8,
        chunk=16,
        reduce_k=1,
        num_elems_per_byte=1,
        is_m_first=False,
        thread_var=None,
    ):
        if T.dtype(a_dtype).bits not in (8, 16, 32):
            raise NotImplementedError(f"TensorCoreIntrinEmitter does not support {a_dtype}: use T.gemm")
        if warp_row_tiles % 16 or warp_col_tiles % 8:
            raise ValueError(f"a warp's share is a multiple of 16 x 8, not {warp_row_tiles} x {warp_col_tiles}")
        self.a_dtype, self.b_dtype, self.accum_dtype = a_dtype, b_dtype, accum_dtype
        self.a_transposed, self.b_transposed = a_transposed, b_transposed
        self.block_row_warps, self.block_col_warps = block_row_warps, block_col_warps
        self.warp_row_tiles, self.warp_col_tiles = warp_row_tiles, warp_col_tiles
        self.chunk, self.reduce_k, self.num_elems_per_byte = chunk, reduce_k, num_elems_per_byte
        self.is_m_first, self.thread_var = is_m_first, thread_var
        self.threads = _WARP * block_row_warps * block_col_warps * reduce_k
        self.micro_size_x = self.M_DIM
        self.micro_size_y = self.n_dim = 8 if warp_col_tiles % 16 else 16
        self.micro_size_k = self.k_dim = min(2 * _PIECE_BITS // T.dtype(a_dtype).bits, chunk)
        self.warp_rows = self.mma_num_inst_m = warp_row_tiles // self.M_DIM
        self.warp_cols = self.mma_num_inst_n = warp_col_tiles // self.n_dim
        self._a = _Factor(True, a_dtype, not a_transposed, self.M_DIM, self.k_dim, self.warp_rows)
        self._b = _Factor(False, b_dtype, b_transposed, self.n_dim, self.k_dim, self.warp_cols)
        self.local_size_a, self.local_size_b = self._a.slots, self._b.slots
        self.local_size_out = self.M_DIM * self.n_dim // _WARP

    def get_thread_binding(self):
        return T.get_thread_binding() if self.thread_var is None else self.thread_var

    def extract_thread_binding(self, thread_id, is_m_first=None):
        """The lane, and its warp's column and row."""
        warp, lane = divmod(thread_id, _WARP)
        if self.is_m_first if is_m_first is None else is_m_first:
            return lane, warp % self.block_col_warps, warp // self.block_col_warps % self.block_row_warps
        return lane, warp // self.block_row_warps % self.block_col_warps, warp % self.block_row_warps

    def ldmatrix_a(self, A_local_buf, A_shared_buf, ki, rk=0):
        lane, _, row = self.extract_thread_binding(self.get_thread_binding())
        self._a.load(A_local_buf, A_shared_buf, lane, row, rk * (self.chunk // self.k_dim) + ki)

    def ldmatrix_b(self, B_local_buf, B_shared_buf, ki, rk=0):
        lane, column, _ = self.extract_thread_binding(self.get_thread_binding())
        self._b.load(B_local_buf, B_shared_buf, lane, column, rk * (self.chunk // self.k_dim) + ki)

    def mma_atom(self, A_local_buf, B_local_buf, C_local_buf, inst_m_idx, inst_n_idx, k_inner=0):
        halves = self.n_dim // 8
        types = self.a_dtype, self.b_dtype, self.accum_dtype
        for half in range(halves):
            a = A_local_buf, inst_m_idx * self.local_size_a
            b = B_local_buf, (inst_n_idx * halves + half) * (self.local_size_b // halves)
            c = C_local_buf, (inst_m_idx * self.warp_cols + inst_n_idx) * self.local_size_out + half * 4
            T.ptx_mma(self.accum_dtype, f"m16n8k{self.k_dim}", "row", "col", *types, *a, *b, *c)

    @T.macro
    def mma(self, A_local_buf, B_local_buf, C_local_buf, k_inner=0):
        for row in T.unroll(self.warp_rows):
            for column in T.unroll(self.warp_cols):
                self.mma_atom(A_local_buf, B_local_buf, C_local_buf, row, column)

    @T.macro
    def stmatrix(self, C_local_buf, C_buf, pid_m=None, pid_n=None):
        lane, warp_column, warp_row = self.extract_thread_binding(self.get_thread_binding())
        first_row = (warp_row if pid_m is None else pid_m * self.block_row_warps + warp_row) * self.warp_rows
        first_column = (warp_column if pid_n is None else pid_n * self.block_col_warps + warp_column) * self.warp_cols
        for pair in T.unroll(self.warp_rows * self.warp_cols * self.local_size_out // 2):
            tile, slot = divmod(pair * 2, self.local_size_out)
            down, across = first_row + tile // self.warp_cols, first_column + tile % self.warp_cols
            row, column = mma_store_index_map(lane, slot)
            for side in T.vectorized(2):
                value = C_local_buf[pair * 2 + side]
                if len(C_buf.shape) == 4:
                    write(C_buf, [down, across, row, column + side], value)
                else:
                    write(C_buf, [down * self.M_DIM + row, across * self.n_dim + column + side], value)


class TensorCoreIntrinEmitterWithLadderTransform(TensorCoreIntrinEmitter):
    """Reads factors that lie tile by tile, in the order of their rows or of the lanes."""

    def __init__(self, *options, transform_kind_a=0, transform_kind_b=0, **named):
        super().__init__(*options, **named)
        self._a.kind = self.transform_kind_a = TransformKind(transform_kind_a)
        self._b.kind = self.transform_kind_b = TransformKind(transform_kind_b)
        self._b.packing = self.num_elems_per_byte
        if self.a_transposed or not self.b_transposed:
            raise NotImplementedError("transformed factors must be contiguous along K")


@T.macro
def _nibbles(packed, shift):
    unpacked = T.alloc_local(packed.shape, T.int8)
    for slot in T.unroll(packed.shape[0]):
        unpacked[slot] = (packed[slot] >> shift & 15 ^ 8) - 8
    return unpacked


class _Int4:
    """Each int8 holds two int4, and the low and the high ones are multiplied apart."""

    def mma(self, A_local_buf, B_local_buf, C_local_buf):
        for shift in (0, 4):
            super().mma(_nibbles(A_local_buf, shift), _nibbles(B_local_buf, shift), C_local_buf)


class INT4TensorCoreIntrinEmitter(_Int4, TensorCoreIntrinEmitter):
    pass


class INT4TensorCoreIntrinEmitterWithLadderTransform(_Int4, TensorCoreIntrinEmitterWithLadderTransform):
    pass
