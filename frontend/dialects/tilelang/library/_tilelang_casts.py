"""Casts with a rounding mode. The value is rounded to the target's grid in float32, after which the cast is exact."""

import tilelang.language as T

# The bits of fraction, the exponent of the least normal number, and the largest number.
_FORMATS = {
    "tfloat32": (10, -126, (2 - 2**-10) * 2.0**127),
    "bfloat16": (7, -126, (2 - 2**-7) * 2.0**127),
    "float16": (10, -14, 65504.0),
    "float8_e4m3": (3, -6, 448.0),
    "float8_e4m3fn": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
    "float4_e2m1fn": (1, 0, 6.0),
}
_TO_WHOLE = {"rn": T.round, "rz": T.trunc, "rp": T.ceil, "rm": T.floor}


def _stochastic(steps, random, bits):
    """Away from zero if the dropped fraction and the random bits carry, as PTX's cvt.rs has it."""
    whole = T.floor(T.abs(steps))
    carries = T.abs(steps) - whole >= 1.0 - T.float32(random & (1 << bits) - 1) * 2.0**-bits
    return T.copysign(whole + T.float32(carries), steps)


@T.macro
def _round_float(value, dtype, mode, sat, random):
    places, least, largest = _FORMATS[dtype]
    power = T.max(T.reinterpret(T.reinterpret(value, T.int32) & 0x7F800000, T.float32), 2.0**least)
    steps = T.ieee_fdiv(value, power) * 2.0**places
    whole = _stochastic(steps, random, 13 if dtype == "float16" else 16) if mode == "rs" else _TO_WHOLE[mode](steps)
    near = whole * 2.0**-places * power
    raised = T.max(near, -largest) if sat or mode in ("rz", "rp") else near
    bounded = T.min(raised, largest) if sat or mode in ("rz", "rm") else raised
    special = T.Select(T.isnan(value), value, T.copysign(largest, value)) if sat else value
    return T.cast(T.Select(T.isfinite(value), bounded, special), dtype)


def rounded_cast(value, dtype, mode, sat, rbits):
    if mode not in (*_TO_WHOLE, "rs") or (mode == "rs") == (rbits is None):
        raise ValueError('`round` is "rn", "rz", "rp" or "rm", or "rs" together with `rbits`')
    dtype = T.dtype(dtype)
    source = getattr(value, "dtype", T.float32 if isinstance(value, float) else T.int32)
    if dtype.lanes > 1:
        # Each pair of lanes shares the 32 random bits.
        randoms = [None, None] if rbits is None else [rbits, T.uint32(rbits) >> 16]
        lanes = [T.extract_lane(value, lane) if source.lanes > 1 else value for lane in range(dtype.lanes)]
        return dtype(*[rounded_cast(x, dtype.with_lanes(1), mode, sat, randoms[i % 2]) for i, x in enumerate(lanes)])
    if not dtype.is_floating_point and mode != "rs":
        return T.cast(_TO_WHOLE[mode](value), dtype)
    if mode == "rn" and dtype != T.tfloat32:
        return T.cast(value, dtype)
    if dtype not in _FORMATS or source.bits > (32 if source.is_floating_point else 16):
        raise NotImplementedError(f'round="{mode}" takes a float32 to a narrower type, not {source} to {dtype}')
    return _round_float(T.float32(value), dtype, mode, sat, None if rbits is None else T.uint32(rbits))
