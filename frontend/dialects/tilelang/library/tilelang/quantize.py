"""Unpacks integers of `nbit` bits, of which number `pos` counts from the low end of `val`."""

import tilelang.language as T


def _field(nbit, val, pos):
    return T.int32(val) >> T.int32(pos) * nbit & (1 << nbit) - 1


def _tir_packed_to_unsigned_convert(storage_type="uint", storage_nbit=8):
    return lambda nbit, val, pos, dtype: T.cast(_field(nbit, val, pos), dtype)


def _tir_packed_to_unsigned_convert_with_zeros(storage_type="uint", storage_nbit=8):
    storage = f"{storage_type}{storage_nbit}"
    return lambda nbit, val, pos, zero, dtype: T.cast(T.cast(_field(nbit, val, pos), storage) - zero, dtype)


def _tir_packed_to_signed_convert(storage_type="uint", storage_nbit=8):
    """The middle code is zero."""
    return lambda nbit, val, pos, dtype: T.cast(_field(nbit, val, pos) - (1 << nbit - 1), dtype)


def _tir_packed_int_to_int_convert(storage_type="uint", storage_nbit=8):
    """Two's complement."""
    return lambda nbit, val, pos, dtype: T.cast((_field(nbit, val, pos) ^ 1 << nbit - 1) - (1 << nbit - 1), dtype)
