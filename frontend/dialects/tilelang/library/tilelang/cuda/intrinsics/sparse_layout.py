"""The sizes of the metadata that T.gemm_sp reads."""

import tilelang.language as T

# How many elements are kept, of how many neighbours.
GROUP_CONFIG = {
    T.float32: (1, 2),
    **dict.fromkeys([T.float16, T.bfloat16, T.int8, T.uint8, T.float8_e4m3, T.float8_e4m3fn, T.float8_e5m2], (2, 4)),
}


def get_e_factor(a_dtype, meta_dtype):
    """How many elements of the dense matrix one of the metadata describes."""
    return T.dtype(meta_dtype).bits // (2 if T.dtype(a_dtype).bits == 32 else 1)


def get_e_replicate_factor(a_dtype):
    """How many neighbouring threads of mma.sp hold the same metadata."""
    return 2 if T.dtype(a_dtype).bits > 8 else 1
