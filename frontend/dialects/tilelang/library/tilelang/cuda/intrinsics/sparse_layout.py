"""The sizes of the metadata that T.gemm_sp reads."""

import tilelang.language as T


def get_e_factor(a_dtype, meta_dtype):
    """How many elements of the dense matrix one of the metadata describes."""
    return T.dtype(meta_dtype).bits // (2 if T.dtype(a_dtype).bits == 32 else 1)
