"""Block-scaled GEMM into a fragment: 4-bit floats, with a float8_e4m3 scale for every 16 along K.

A factor times its scale is exact in bfloat16, so the factors are scaled first and multiplied as usual.
"""

import _tilelang_primitives as primitives
import tilelang.language as T
from _tilelang_elements import read

_DEPTH = 16  # Of one scale.


def _scale(words, row, step, layout):
    """Four scales share a word. `step` counts them along K."""
    if layout == "blockscaled_chunk_kmajor":
        rows, columns = words.shape[-2:]
        word = read(words, *divmod(step // 4 * rows + row % 32 * (rows // 32) + row // 32, columns))
    else:
        word = read(words, row, step // 4)
    return T.reinterpret(T.uint8(T.uint32(word) >> step % 4 * 8 & 0x7F), T.float8_e4m3fn)


@T.macro
def _scaled(factor, k_first, words, step, first_step, layout):
    rows = factor.shape[-1 if k_first else -2]
    scaled = T.alloc_fragment((rows, _DEPTH), T.bfloat16)
    for row, k in T.Parallel(rows, _DEPTH):
        element = read(factor, step * _DEPTH + k, row) if k_first else read(factor, row, step * _DEPTH + k)
        scaled[row, k] = T.float32(element) * T.float32(_scale(words, row, first_step + step, layout))
    return scaled


@T.macro
def mma_gemm_blockscaled(
    A,
    B,
    C,
    SFA,
    SFB,
    transpose_A=False,
    transpose_B=False,
    policy=0,
    clear_accum=False,
    *,
    k_start,
    sf_a_granularity_k,
    sf_b_granularity_k,
    sf_layout=None,
):
    if A.dtype != T.float4_e2m1fn or B.dtype != A.dtype or {sf_a_granularity_k, sf_b_granularity_k} != {_DEPTH}:
        raise TypeError(f"a block-scaled GEMM into a fragment takes float4_e2m1fn, with a scale for every {_DEPTH}")
    if sf_layout not in (None, "rowmajor", "blockscaled_chunk_kmajor"):
        raise ValueError(f'`sf_layout` is "rowmajor" or "blockscaled_chunk_kmajor", not "{sf_layout}"')
    # Chunked scales are those of this tile alone.
    first_step = 0 if sf_layout == "blockscaled_chunk_kmajor" else k_start // (4 * _DEPTH) * 4
    if clear_accum:
        T.clear(C)
    for step in T.serial(A.shape[-2 if transpose_A else -1] // _DEPTH):
        a = _scaled(A, transpose_A, SFA, step, first_step, sf_layout)
        b = _scaled(B, not transpose_B, SFB, step, first_step, sf_layout)
        T.gemm(a, b, C, transpose_B=True, policy=policy)


def gemm_blockscaled(
    A,
    B,
    C,
    SFA,
    SFB,
    transpose_A=False,
    transpose_B=False,
    policy=0,
    clear_accum=False,
    *,
    k_start,
    sf_a_granularity_k,
    sf_b_granularity_k,
    mbar=None,
    use_2cta=False,
    sf_layout=None,
    annotations=None,
):
    hints = dict(annotations or {})
    use_2cta, sf_layout = hints.pop("use_2cta", False) or use_2cta, sf_layout or hints.pop("sf_layout", None)
    primitives.require_hints(hints)
    operands = A, B, C, SFA, SFB, transpose_A, transpose_B
    scales = {"k_start": k_start, "sf_a_granularity_k": sf_a_granularity_k, "sf_b_granularity_k": sf_b_granularity_k}
    if primitives.origin(C)[0].scope() == "shared.tmem":
        primitives.awaited_scaled_gemm(*operands, clear_accum, mbar=mbar, use_2cta=use_2cta, **scales)
    else:
        mma_gemm_blockscaled(*operands, policy, clear_accum, sf_layout=sf_layout, **scales)
